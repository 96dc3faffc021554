import fs from "node:fs";
import { expect, test } from "vitest";
import { diskStore } from "../../packages/local/adapters/disk-store.ts";
import { A, B, outputWriter } from "../support/buckets.ts";
import { project, until } from "../support/cli.ts";
import { ndjson, withIds } from "../support/records.ts";
import { copying } from "./jobs.ts";

test("read prints digits as they are, keeps a cursor, and follows until it is interrupted", async () => {
  const { dir, belayer, start } = project();
  const out = outputWriter(diskStore(), `${dir}/out`);
  await out.commit(A, 1, [['{"n":9007199254740993}']]);
  await out.upload(A, 2, [[2]]);
  expect(await belayer("read", "out", "--cursor", "at")).toMatchObject({ code: 0, stdout: '{"n":9007199254740993}\n' });
  const follower = start("read", "out", "--cursor", "at", "--follow");
  await out.commit(B, 3, [[3]], { lineage: A });
  await until("the new bucket", () => follower.stdout !== "");
  expect(await follower.kill("SIGINT")).toMatchObject({ code: 0, stdout: "3\n" });
  expect(fs.readFileSync(`${dir}/at`, "utf8")).toMatch(new RegExp(`^v1:${A}:${B}:3:[0-9a-f]{8}\n$`));
  expect(await belayer("read", "out/_late")).toMatchObject({ code: 0, stdout: "" });
  expect(await belayer("read", "otu")).toMatchObject({ code: 1, stderr: expect.stringContaining("Check the path") });
});

test("O8: read and ddl ask for --job where an output holds unrelated jobs", async () => {
  const { dir, belayer } = project();
  const out = outputWriter(diskStore(), `${dir}/out`);
  await out.commit(A, 1, [[{ n: 1 }]], { name: "old" });
  await out.commit(B, 1, [[{ n: 2 }]], { name: "new" });
  expect(await belayer("read", "out")).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(B) });
  expect((await belayer("read", "out", "--job", "new")).stdout).toBe('{"n":2}\n');
  expect((await belayer("ddl", "out", "--job", "new")).stdout).toMatch(/EXTERNAL TABLE `new`.*TEMP VIEW "new"/s);
});

test("a job with no results reads as empty, but a failed job's output and a deleted one do not", async () => {
  const { dir, belayer, write } = project({ "job.ts": copying("copy", "in", "out", false) });
  await belayer("run", "job.ts");
  expect(await belayer("read", "out")).toMatchObject({ code: 1, stderr: expect.stringContaining("copy is FAILED") });
  write("in/1.ndjson", "");
  await belayer("run", "job.ts");
  expect(await belayer("read", "out")).toMatchObject({ code: 0, stdout: "" });
  expect(await belayer("read", "out/_late", "--job", "copy")).toMatchObject({ code: 0, stdout: "" });
  expect((await belayer("read", "out", "--job", "cpoy")).code).toBe(1);
  expect((await belayer("clean", "out")).code).toBe(0);
  write("in/2.ndjson", ndjson(withIds(0, 1)));
  await belayer("run", "job.ts", "--resume");
  write("in/2.ndjson", "");
  expect((await belayer("run", "job.ts", "--fresh")).stderr).toContain("any that are in out are another job's");
  fs.rmSync(`${dir}/out`, { recursive: true });
  expect(await belayer("read", "out")).toMatchObject({ code: 1, stderr: expect.stringContaining("Check the path") });
});
