import fs from "node:fs";
import { expect, test } from "vitest";
import { parseLines, project, until } from "../support/cli.ts";
import { ndjson, sortedIds, withIds } from "../support/records.ts";
import { FAST, NO_INTERVAL } from "./jobs.ts";

const HOOKED = `
import fs from "node:fs";
import { buckets, files, job } from "belayer";
export default job("hooked", ({ params }) =>
  files("in", { watch: "watch" in params }).to(
    buckets("out", {
      async onCommit(bucket) {
        const ids = [];
        for await (const { id } of bucket.records()) ids.push(id);
        if (fs.existsSync("crash")) fs.rmSync("crash"), process.exit(3);
        const refused = fs.existsSync("down");
        fs.appendFileSync("calls", JSON.stringify({ key: bucket.idempotencyKey, ids, refused }) + "\\n");
        if (refused) throw new Error("pager down");
      },
    }),
  ),
);`;

const callsIn = (dir) => (fs.existsSync(`${dir}/calls`) ? parseLines(fs.readFileSync(`${dir}/calls`, "utf8")) : []);
const taken = (dir) => callsIn(dir).flatMap(({ ids, refused }) => (refused ? [] : ids));

test("a job goes on while onCommit fails, and after kill -9 the function gets every bucket in order", async () => {
  const { dir, start, write, flagged } = project({ "job.ts": HOOKED, down: "", "in/1.ndjson": ndjson(withIds(1, 1)) });
  const call = ["run", "job.ts", "--param", "watch=1", ...FAST];
  const first = start(...call);
  await until("a refused call", () => /onCommit failed for .*pager down\n.*job\.ts:13/.test(first.stderr));
  write("in/2.ndjson", ndjson(withIds(2, 1)));
  await until("the second bucket", () => flagged().length === 2);
  await first.kill();
  start(...call);
  fs.rmSync(`${dir}/down`);
  await until("both buckets", () => taken(dir).length === 2);
  expect(taken(dir)).toEqual([1, 2]);
  const keys = callsIn(dir).map(({ key }) => key);
  expect(keys).toEqual([...keys.slice(1).map(() => keys[0]), expect.not.stringContaining(keys[0])]);
});

test("run fails while a finished job's last bucket is refused, and a later run delivers it once, after a crash", async () => {
  const { dir, belayer } = project({ "job.ts": HOOKED, down: "", "in/1.ndjson": ndjson(withIds(1, 3)) });
  const run = () => belayer("run", "job.ts", "-D", "belayer.recovery.timeout=0");
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("onCommit keeps failing") });
  fs.rmSync(`${dir}/down`);
  fs.writeFileSync(`${dir}/crash`, "");
  expect(await belayer("run", "job.ts")).toMatchObject({ code: 0, stderr: expect.stringContaining("process.exit(3)") });
  expect([(await run()).code, taken(dir)]).toEqual([0, [1, 2, 3]]);
});

test("R12: a savepoint's uncommitted output outlives cancel and clean, and serve calls onCommit for it", async () => {
  const { dir, start, belayer, flagged } = project({ "job.ts": HOOKED, "in/1.ndjson": ndjson(withIds(1, 3)) });
  const submit = (...more) => belayer("submit", "job.ts", "--param", "watch=1", ...NO_INTERVAL, ...more);
  await submit();
  start("serve", "--port", "0");
  let savepoint = "";
  await until("a savepoint with output", async () => {
    savepoint = (await belayer("savepoint", "hooked")).stdout.trim().split("\n").at(-1);
    return fs.existsSync(`${dir}/out`);
  });
  expect((await belayer("clean", "out")).stdout).toMatch(/may yet flag it.*Removed 0 of 1/s);
  expect(await submit("--from", savepoint)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("still RUNNING"),
  });
  const running = JSON.parse((await belayer("list", "--json")).stdout).find((job) => job.status === "RUNNING");
  await belayer("cancel", running.id);
  expect((await belayer("clean", "out")).stdout).toContain("Removed 1 of 1");
  await submit("--from", savepoint);
  await until("the call", () => taken(dir).length > 0);
  expect([sortedIds(flagged()), taken(dir)]).toEqual([
    [1, 2, 3],
    [1, 2, 3],
  ]);
});
