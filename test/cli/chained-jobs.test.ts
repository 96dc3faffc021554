import fs from "node:fs";
import { expect, test } from "vitest";
import { diskStore } from "../../packages/local/adapters/disk-store.ts";
import { A, outputWriter } from "../support/buckets.ts";
import { parseLines, project, until } from "../support/cli.ts";
import { ndjson, sortedIds, withIds } from "../support/records.ts";
import { copying, FAST } from "./jobs.ts";

test("one job's output feeds the next exactly once, though both are killed and the first is cleaned", async () => {
  const { dir, start, belayer, flagged, write } = project({
    "first.ts": copying("first", "in", "middle", true),
    "second.ts": copying("second", "middle", "out", true),
    "in/1.ndjson": ndjson(withIds(0, 50)),
  });
  const run = (file, ...more) => start("run", file, ...FAST, ...more);
  const killed = [run("second.ts"), run("first.ts")];
  await until("the first records", () => flagged("out").length > 0);
  write("in/2.ndjson", ndjson(withIds(50, 50)));
  await until("the first job's second flag", () => flagged("middle").length === 100);
  await Promise.all(killed.map((call) => call.kill()));
  // What an attempt leaves when it dies between its upload and the commit.
  const [job] = fs.readdirSync(`${dir}/middle`).flatMap((name) => name.split("job=")[1] ?? []);
  await outputWriter(diskStore(), `${dir}/middle`).upload(job, 0, [withIds(0, 5)]);

  write("in/3.ndjson", ndjson(withIds(100, 50)));
  expect((await run("first.ts", "--until-idle").done).code).toBe(0);
  expect((await run("second.ts", "--until-idle", "-p", "2").done).code).toBe(0);
  expect(sortedIds(flagged("out"))).toEqual(sortedIds(withIds(0, 150)));
  expect((await belayer("clean", "middle")).stdout).toMatch(/checkpoint=0000000000\n(Removed .*\n)+$/);
  expect(parseLines((await belayer("read", "middle", "--all")).stdout)).toEqual(withIds(0, 150));
});

test("a finished job sees that its source has a new flag, though the part was there before", async () => {
  const { dir, belayer } = project({ "job.ts": copying("second", "middle", "out", false) });
  const middle = outputWriter(diskStore(), `${dir}/middle`);
  await middle.commit(A, 1, [withIds(1, 1)]);
  await middle.commit(A, 2, [withIds(2, 1)]);
  const flag = `${middle.bucket(A, 2)}/_SUCCESS`;
  fs.rmSync(flag);
  expect((await belayer("run", "job.ts")).stderr).toContain("1 read");
  fs.writeFileSync(flag, "");
  expect((await belayer("run", "job.ts")).stderr).toMatch(/new input: .*checkpoint=0000000002/);
});
