import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { project, ROOT } from "../support/cli.ts";
import { byId } from "../support/serve.ts";
import { sorted } from "../support/simulated-jobs.ts";
import { everyState, FIRST_ROWS, feedTheRest, OUTPUTS, worldAtFirst } from "./every-state.ts";
import { mountedHost } from "./mounted-host.ts";

// What an earlier release stored must go on for ever. Each fixture is restored in another folder than it was made in.

function restoring(...parts: string[]) {
  const home = project();
  for (const part of parts) fs.cpSync(`${ROOT}test/fixtures/v1/${part}`, `${home.dir}/${part}`, { recursive: true });
  const host = mountedHost(home.dir, `${home.dir}/data`);
  onTestFinished(async () => {
    for (const { id } of (await host.client.call("GET /jobs")).jobs) await host.client.cancel(id).catch(() => {});
    await host.close();
  });
  /** After a third batch, the output is that of a job that ran all along. */
  const expectToGoOn = async (jobId: string, written: number) => {
    // Files that are there together are read in any order.
    await host.feed(jobId, 1, written - 6);
    await host.feed(jobId, 2, written);
    await host.client.stop(jobId, { drain: true });
    const records = home.flagged("numbered") as object[];
    expect(byId(records.filter((record) => "id" in record))).toEqual(
      Array.from({ length: 18 }, (_, id) => ({ id, n: Math.floor(id / 3) + 1 })),
    );
    expect(sorted(records.filter((record) => "sum" in record))).toEqual(
      sorted([45, 51, 57].map((sum, user) => ({ user: `u${user}`, sum }))),
    );
    expect(sorted(home.flagged("counted"))).toEqual(
      sorted(["u0", "u1", "u2"].map((key) => ({ key, start: 0, end: 60_000, value: 6 }))),
    );
  };
  return { ...host, dir: home.dir, expectToGoOn };
}

test("a data folder of format version 1 recovers its job, with the code that it holds", async () => {
  const host = restoring("data", "in", "numbered");
  const { id } = await host.client.job("fixture");
  await host.adopt(id);
  await host.expectToGoOn(id, 18);
});

test("a checkpoint of format version 1 restores, at another parallelism", async () => {
  const host = restoring("checkpoint", "in", "numbered");
  await host.expectToGoOn(await host.submit({ "execution.state-recovery.path": `${host.dir}/checkpoint` }), 12);
});

test("a savepoint of format version 1 restores, and flags the output that it carries", async () => {
  const host = restoring("savepoint", "in", "numbered");
  const config = { "execution.state-recovery.path": `${host.dir}/savepoint`, "parallelism.default": "3" };
  await host.expectToGoOn(await host.submit(config), 6);
});

test("every kind of state and position of format version 1 goes on as if the job had never stopped", async () => {
  const finish = async (world, options) => {
    const running = await world.submit(everyState, options);
    await running.parked();
    feedTheRest(world);
    await world.runFor(300_000);
    await running.stop({ drain: true });
    return OUTPUTS.map((output) => sorted(world.output(output)));
  };
  const [restored, unbroken] = [worldAtFirst(), worldAtFirst()];
  const fixture = `${ROOT}test/fixtures/v1/every-state`;
  for (const name of fs.readdirSync(fixture, { recursive: true })) {
    if (fs.statSync(`${fixture}/${name}`).isDirectory()) continue;
    for (const world of name.startsWith("upstream") ? [restored, unbroken] : [restored]) {
      world.write(`/${name}`, fs.readFileSync(`${fixture}/${name}`));
    }
  }
  expect(restored.output("/out/unique").length).toBeLessThan(FIRST_ROWS);

  const outputs = await finish(restored, { from: "/savepoint", parallelism: 3 });
  expect(outputs).toEqual(await finish(unbroken, {}));
  expect(outputs.map((records) => records.length)).toEqual([8, 20, 48, 600, 300, 4, 2]);
});
