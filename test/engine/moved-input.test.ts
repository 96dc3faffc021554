import { buckets, files, job } from "belayer";
import { describe, expect, test } from "vitest";
import { World } from "../../packages/simulator/world/world.ts";
import { OFTEN, slowWorld, sorted } from "../support/simulated-jobs.ts";

const copying = (input, output = "/out", watch = true) =>
  job(output, () => files(input, { watch }).to(buckets(output)));
const numbers = (from, count) => Array.from({ length: count }, (_, at) => ({ n: from + at }));

async function copyFolder(world, from, to, { remove }) {
  for (const location of world.store.locationsUnder(from)) {
    await world.store.put(to + location.slice(from.length), await world.store.get(location));
    if (remove) await world.store.delete([location]);
  }
}

describe.for([{ remove: true }, { remove: false }])("where the old folder is removed: $remove", (how) => {
  test("files that were read, have grown or are new give each record once, there and back", async () => {
    const world = new World();
    world.write("/a/read.ndjson", numbers(0, 3));
    world.write("/a/day/grown.ndjson", numbers(3, 3));
    const running = await world.submit(copying("/a"));
    await running.parked();

    await copyFolder(world, "/a", "/b", how);
    world.write("/b/day/grown.ndjson", numbers(3, 5));
    world.write("/b/new.ndjson", numbers(8, 2));
    await running.resume({}, copying("/b"));
    await running.parked();
    expect(sorted(world.output("/out"))).toEqual(sorted(numbers(0, 10)));

    await copyFolder(world, "/b", "/a", how);
    await running.resume({}, copying("/a"));
    await running.parked();
    expect(sorted(world.output("/out"))).toEqual(sorted(numbers(0, 10)));
  });

  test("a file that was half read goes on in the new folder, as do those that were not begun", async () => {
    const world = slowWorld();
    for (const file of [0, 1, 2]) world.write(`/a/${file}.ndjson`, numbers(500 * file, 500));
    const running = await world.submit(copying("/a", "/out", false), { config: OFTEN });
    const { totals } = await running.until((record) => record.totals.read > 0);
    expect(totals.read).toBeLessThan(500);

    await running.cancel();
    await copyFolder(world, "/a", "/b", how);
    await running.resume({ parallelism: 2 }, copying("/b", "/out", false));
    await running.finished();
    expect(sorted(world.output("/out"))).toEqual(sorted(numbers(0, 1500)));
  });

  test("another job's output goes on from its last bucket, even in the middle of a part", async () => {
    const world = slowWorld();
    world.write("/in/0.ndjson", numbers(0, 500));
    await (await world.submit(copying("/in", "/a", false))).finished();
    const running = await world.submit(copying("/a"), { config: OFTEN });
    const { totals } = await running.until((record) => record.totals.read > 0);
    expect(totals.read).toBeLessThan(500);

    await running.cancel();
    await copyFolder(world, "/a", "/b", how);
    await running.resume({}, copying("/b"));
    await running.parked();
    expect(sorted(world.output("/out"))).toEqual(sorted(numbers(0, 500)));
  });
});

test("another folder's file of the same name and size is a new file", async () => {
  const world = new World();
  world.write("/january/part.ndjson", numbers(0, 3));
  const running = await world.submit(copying("/january"));
  await running.parked();
  world.write("/february/part.ndjson", numbers(3, 3));
  await running.resume({}, copying("/february"));
  await running.parked();
  expect(world.output("/out")).toEqual(numbers(0, 6));
});

test("a file that arrives in the new folder after the job has given up its rest goes on from there", async () => {
  const world = slowWorld();
  world.write("/a/0.ndjson", numbers(0, 500));
  const running = await world.submit(copying("/a"), { config: OFTEN });
  await running.until((record) => record.totals.read > 0);
  await running.cancel();
  await copyFolder(world, "/a", "/on-the-way", { remove: true });
  await running.resume({}, copying("/b"));
  expect((await running.parked()).totals.read).toBeLessThan(500);

  await copyFolder(world, "/on-the-way", "/b", { remove: true });
  await running.until((record) => record.totals.read >= 500);
  await running.parked();
  expect(world.output("/out")).toEqual(numbers(0, 500));
});

test("a job that was down finds files that sort anywhere before its watermark moves", async () => {
  const world = new World();
  const name = (index) => `s3://data/in/${String(index).padStart(5, "0")}.ndjson`;
  for (let index = 0; index < 4000; index += 2) world.write(name(index), [{ t: 0 }]);
  const timed = job("timed", () =>
    files("s3://data/in", { watch: true, eventTime: ({ t }) => t, deliveryDelay: 0 })
      .keyBy(() => "all")
      .process({ uid: "n", init: () => 0, ordered: true, onEvent: (n) => n + 1 })
      .to(buckets("/out")),
  );
  const running = await world.submit(timed);
  await running.parked();
  await running.cancel();
  await world.runFor(3_600_000);

  for (let index = 1; index < 4000; index += 200) world.write(name(index), [{ t: index }]);
  await running.resume({}, timed);
  expect((await running.parked()).totals).toMatchObject({ read: 2020, late: 0 });
});
