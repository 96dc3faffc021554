import { rmSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { A, outputWriter } from "../../test/support/buckets.ts";
import { scratchFolders } from "../../test/support/scratch.ts";
import { diskStore } from "./adapters/disk-store.ts";
import { readBuckets, readRecords } from "./reader.ts";

const dir = scratchFolders()();

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

test("the library yields whole buckets from a folder, and goes on from a stored cursor", async () => {
  const out = outputWriter(diskStore(), `${dir}/a b`);
  await out.commit(A, 1, [[{ n: 1 }], ['{"n":9007199254740993}']]);
  await out.upload(A, 2, [[{ n: 2 }]]);
  await out.commit(A, 3, [[{ n: 3 }]]);
  const [first, second] = await collect(readBuckets(pathToFileURL(`${dir}/a b`).href, { cursor: null }));
  expect([first.id, second.id]).toEqual([`${A}-0000000001`, `${A}-0000000003`]);
  expect(await collect(first.records())).toEqual([{ n: 1 }, { n: 9007199254740993n }]);
  const rest = await collect(readBuckets(`${dir}/a b/`, { cursor: first.cursor }));
  expect(rest.map((bucket) => bucket.id)).toEqual([second.id]);
  expect(await collect(readRecords(`${dir}/a b`))).toHaveLength(3);
  expect(await collect(readRecords(`${dir}/a b`, { all: true }))).toHaveLength(4);

  rmSync(first.location, { recursive: true });
  await expect(collect(readRecords(`${dir}/a b`))).rejects.toThrow(/allowGaps/);
  expect(await collect(readRecords(`${dir}/a b`, { allowGaps: true }))).toEqual([{ n: 3 }]);
});

test("a follower of a folder that does not exist yet gets its first bucket, and ends on its signal", async () => {
  const stop = new AbortController();
  const records = readRecords(`${dir}/later`, { follow: true, signal: stop.signal });
  const first = records.next();
  await outputWriter(diskStore(), `${dir}/later`).commit(A, 1, [[1]]);
  expect(await first).toEqual({ value: 1, done: false });
  const last = records.next();
  stop.abort();
  expect((await last).done).toBe(true);
});

test("a cursor is refused by the job's other output, and taken by its own after its bucket is deleted", async () => {
  const [days, alerts] = ["days", "alerts"].map((name) => outputWriter(diskStore(), `${dir}/${name}`));
  for (const id of [1, 2, 3, 4]) await days.commit(A, id, [[{ day: id }]]);
  for (const id of [1, 2, 4]) await alerts.commit(A, id, [[{ alert: id }]]);
  const [, second, third, fourth] = await collect(readBuckets(`${dir}/days`));
  for (const { cursor } of [second, third, fourth]) {
    await expect(collect(readBuckets(`${dir}/alerts`, { cursor }))).rejects.toThrow("from another output");
  }
  rmSync(third.location, { recursive: true });
  expect(await collect(readBuckets(`${dir}/days`, { cursor: third.cursor }))).toMatchObject([{ id: fourth.id }]);
});

test("a cursor holds after a discard, though the buckets that it has passed are deleted", async () => {
  const out = outputWriter(diskStore(), `${dir}/discarded`);
  for (const id of [1, 2]) await out.commit(A, id, [[{ id }]]);
  const handled = await collect(readBuckets(`${dir}/discarded`));
  await out.commit(A, 3, [[{ id: 2 }]], { previous: { job: A, checkpoint: 1 } });
  for (const { location } of handled) rmSync(location, { recursive: true });
  expect(await collect(readBuckets(`${dir}/discarded`, { cursor: handled[1].cursor }))).toMatchObject([
    { checkpoint: 3 },
  ]);
});
