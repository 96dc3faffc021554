import { gzipSync } from "node:zlib";
import { buckets, type FilesOptions, files, job, kinesis, tumbling } from "belayer";
import { expect, test } from "vitest";
import { World } from "../../packages/simulator/world/world.ts";
import { count, sorted } from "../support/simulated-jobs.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const range = (length: number) => Array.from({ length }, (_, n) => n);
const copy = <T>(path: string, options?: FilesOptions<T>) =>
  job("copy", () => files(path, options).to(buckets("/out")));

/** Small batches that each take a while, and frequent checkpoints, so that a job can be caught in mid-file. */
const slowWorld = () => new World({ pace: { batchBytes: 50 }, workMs: 200 });
const EVERY_SECOND = { "execution.checkpointing.interval": "1 s" };

test("I1: a file with an old time and a name that sorts first wakes a parked job, and is read once", async () => {
  const world = new World();
  const oldTime = world.clock.now() - 365 * DAY;
  const list = world.store.list;
  world.store.list = async (...args) => {
    const page = await list(...args);
    const objects = page.objects.map((file) => (file.location.endsWith("!") ? { ...file, modifiedAt: oldTime } : file));
    return { ...page, objects };
  };
  for (const n of range(800)) world.write(`s3://logs/in/${1000 + n}`, [{ n }]);
  const running = await world.submit(copy("s3://logs/in", { watch: true }));
  await running.parked();
  world.write("s3://logs/in/!", [{ n: 800 }]);
  await world.runFor(HOUR);
  expect(sorted(world.output("/out"))).toEqual(sorted(range(801).map((n) => ({ n }))));
  expect(running.record.activity.kind).toBe("parked");
});

const notes = range(120).map((n) => ({ n: String(n), note: `😀 ${n}\n"é"` }));
const notesAsJson = notes.map((note) => `${JSON.stringify(note)}\n`).join("");
test.each([
  ["a.ndjson.gz", gzipSync(notesAsJson), notes],
  ["crlf.ndjson", notesAsJson.replaceAll("\n", "\r\n"), notes],
  ["emoji.log", range(120).map((n) => `${"😀".repeat(9)}${n}`), range(120).map((n) => `${"😀".repeat(9)}${n}`)],
  ["quoted.csv", ["n,note", ...notes.map(({ n, note }) => `${n},"${note.replaceAll('"', '""')}"`)], notes],
])("I2: after crashes in the middle of %s, reading resumes at the next record", async (name, content, expected) => {
  const world = slowWorld();
  world.write(`/in/${name}`, content);
  const running = await world.submit(copy("/in"), { config: EVERY_SECOND });
  for (let crashes = 0; crashes < 2; crashes++) {
    const before = world.output("/out").length;
    await world.runUntil(() => world.output("/out").length > before && world.alive("task").length > 0);
    await world.runFor(300);
    expect(world.output("/out").length).toBeLessThan(expected.length);
    for (const task of world.alive("task")) task.crash();
  }
  await running.finished();
  expect(world.output("/out")).toEqual(expected);
});

test.each(["/in", "s3://bucket/in"])(
  "I3: odd names of files in %s, and the same strings as keys, are kept apart",
  async (folder) => {
    const names = ["a b", "a+b", "a%20b", "x[1]", "x1", "é", "e\u0301", "__proto__"];
    const world = new World();
    for (const [index, name] of names.entries())
      world.write(
        `${folder}/${name}`,
        range(index + 1).map(() => ({ name })),
      );
    const counting = job("count", () =>
      files<{ name: string }>(folder, { eventTime: () => 0 })
        .keyBy(({ name }) => name)
        .window(tumbling("1 min"))
        .aggregate(count)
        .map(({ key, value }) => [key, value])
        .to(buckets("/out")),
    );
    await (await world.submit(counting, { parallelism: 2 })).finished();
    expect(sorted(world.output("/out"))).toEqual(sorted(names.map((name, index) => [name, index + 1])));
  },
);

test("I4: ten times the files take ten times the calls, and the job item stays as small", async () => {
  const run = async (fileCount: number) => {
    const world = new World({ latencyMs: [1, 1], workMs: 0 });
    for (const n of range(fileCount)) world.write(`/in/${n}.ndjson`, [{ n }]);
    let itemBytes = 0;
    const running = await world.submit(copy("/in"), { config: EVERY_SECOND });
    world.onLanded(({ op }) => {
      if (op === "table.put") itemBytes = Math.max(itemBytes, JSON.stringify(running.record).length);
    });
    await running.finished();
    expect(sorted(world.output("/out"))).toEqual(sorted(range(fileCount).map((n) => ({ n }))));
    return { calls: world.calls().length, itemBytes };
  };
  const [few, many] = [await run(400), await run(4000)];
  expect(many.calls / few.calls).toBeLessThan(11);
  expect(many.itemBytes / few.itemBytes).toBeLessThan(1.5);
});

test("I5: daily files whose names do not sort by time have no late record, and about a day is open at once", async () => {
  const world = new World({ pace: { batchBytes: 200 } });
  const start = Date.UTC(2023, 0, 1);
  for (const day of range(30)) {
    world.write(
      `/in/${(day * 7) % 30}.ndjson`,
      range(48).map((half) => ({ at: start + day * DAY + (half * HOUR) / 2 })),
    );
  }
  let [open, mostOpen] = [0, 0];
  const hourly = job("hourly", () =>
    files<{ at: number }>("/in", { eventTime: ({ at }) => at })
      .keyBy(() => "all")
      .window(tumbling("1 h"))
      .aggregate({
        uid: "count",
        init: () => 0,
        add(sum) {
          mostOpen = Math.max(mostOpen, ++open);
          return sum + 1;
        },
        merge: (a, b) => a + b,
      })
      .map(({ value }) => {
        open -= value;
        return value;
      })
      .to(buckets("/out")),
  );
  await (await world.submit(hourly)).finished();
  expect([world.output("/out"), world.output("/out/_late")]).toEqual([range(720).map(() => 2), []]);
  expect(mostOpen).toBeLessThanOrEqual(2 * 48);
});

async function crashedInMidFile(lines: string[]) {
  const world = slowWorld();
  world.write("/in/a.log", lines);
  const running = await world.submit(copy("/in"), { config: EVERY_SECOND });
  await world.runUntil(() => world.output("/out").length > 0);
  expect(world.output("/out").length).toBeLessThan(lines.length);
  for (const task of world.alive("task")) task.crash();
  return { world, running };
}

test("I6: a local file that grew after it was partly read is read on", async () => {
  const lines = range(300).map((n) => `line ${n}`);
  const { world, running } = await crashedInMidFile(lines.slice(0, 200));
  world.write("/in/a.log", lines);
  await running.finished();
  expect(world.output("/out")).toEqual(lines);
});

test("I6: a file that was replaced after it was partly read fails the job, which names it", async () => {
  const { world, running } = await crashedInMidFile(range(200).map((n) => `line ${n}`));
  world.write(
    "/in/a.log",
    range(300).map((n) => `other ${n}`),
  );
  await expect(running.finished()).rejects.toThrow(/FAILED.*\/in\/a\.log was replaced/s);
  expect(world.output<string>("/out", { all: true }).filter((line) => line.startsWith("other"))).toEqual([]);
});

test("I7: a record that is no JSON, has no time or is 100 MB long is rejected with file, line and reason", async () => {
  const world = new World();
  const huge = Buffer.alloc(100_000_000, "x");
  huge.write('{"at":1}\n{"at":\n{"when":2}\n{"at":1700000000}\n{"at":3,"text":"');
  huge.write('"}\n{"at":4}\n', huge.length - 12);
  world.write("/in/a.ndjson", huge);
  await (await world.submit(copy<{ at: number }>("/in", { eventTime: ({ at }) => at }))).finished();
  expect(world.output("/out")).toEqual([{ at: 1 }, { at: 4 }]);
  const reject = (line: number, reason: string, text: string) => ({
    file: "/in/a.ndjson",
    line,
    reason: expect.stringContaining(reason),
    text,
  });
  expect(world.output("/out/_rejected")).toEqual([
    reject(2, "not valid JSON", '{"at":'),
    reject(3, "event time is missing", '{"when":2}'),
    reject(4, "epoch seconds", '{"at":1700000000}'),
    reject(5, "16 MiB", '{"at":3,"text":"'.padEnd(1024, "x")),
  ]);
});

test("deleting old files wakes a parked job a few times, and then no more", async () => {
  const world = new World();
  const names = range(1700).map((n) => `s3://logs/in/${1000 + n}`);
  for (const name of names) world.write(name, "");
  const running = await world.submit(copy("s3://logs/in", { watch: true }));
  await running.parked();
  await world.store.delete([names[0], names[1000]]);
  await world.runFor(HOUR / 2);
  const { attempt } = running.record;
  expect(attempt).toBeGreaterThan(1);
  expect(attempt).toBeLessThanOrEqual(4);
  await world.runFor(HOUR / 2);
  expect(running.record).toMatchObject({ attempt, activity: { kind: "parked" } });
});

test("a bounded job whose input matches no file fails with the reason", async () => {
  const world = new World();
  world.write("/in/a.csv", "a\n1\n");
  await expect((await world.submit(copy("/in/*.json"))).finished()).rejects.toThrow("matches no file");
});

test("a parked Kinesis job follows a reshard in order, and outlasts days of silence with no false alarm", async () => {
  const world = new World();
  const [shard] = world.streams.create("events");
  const put = (id: string, n: number) => world.streams.put("events", id, Buffer.from(JSON.stringify({ n })));
  put(shard, 0);
  const running = await world.submit(
    job("copy", () => kinesis("events").to(buckets("/out"))),
    { parallelism: 2 },
  );
  await running.parked();
  put(shard, 1);
  const [left, right] = world.streams.split("events", shard);
  put(right, 2);
  await world.runFor(2 * DAY);
  world.streams.expire("events");
  put(left, 3);
  await world.runFor(HOUR);
  expect(running.record.failure).toBeUndefined();
  expect(sorted(world.output("/out"))).toEqual(sorted(range(4).map((n) => ({ n }))));
});
