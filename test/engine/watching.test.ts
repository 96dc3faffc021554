import { buckets, files, job, tumbling } from "belayer";
import { describe, expect, test } from "vitest";
import { World } from "../../packages/simulator/world/world.ts";
import { count, jobOf } from "../support/simulated-jobs.ts";

const MINUTE = 60_000;

describe.each([1, 3])("a watched folder at parallelism %i", (parallelism) => {
  async function watching(options) {
    const world = new World();
    const start = world.clock.now();
    const stream = () =>
      files("/in", { watch: true, eventTime: (event) => event.t, ...options })
        .keyBy((event) => event.k ?? "k")
        .window(tumbling("1 min"))
        .aggregate(count);
    const running = await world.submit(jobOf(stream), { parallelism });
    let delivered = 0;
    return {
      world,
      running,
      async deliver(...minutes) {
        world.write(
          `/in/${++delivered}.ndjson`,
          minutes.map((minute) => ({ t: start + minute * MINUTE })),
        );
        await world.runFor(2 * MINUTE);
      },
      windows: () => world.output("/out").map((row) => [(row.start - start) / MINUTE, row.value]),
    };
  }

  test("a sibling file within the delivery delay is not late, and one behind the job's watermark is", async () => {
    const { world, deliver, windows } = await watching({});
    await deliver(0, 4);
    await deliver(0, 6);
    expect(windows()).toEqual([[0, 2]]);
    await deliver(0, 1);
    expect(world.output("/out/_late")).toHaveLength(1);
    expect(windows()).toEqual([[0, 2]]);
  });

  test("with idle set, a parked job wakes by the clock to close its last window, and then sleeps for good", async () => {
    const { world, running, deliver, windows } = await watching({ idle: "1 min" });
    await deliver(0);
    expect([running.record.activity.kind, windows()]).toEqual(["parked", []]);
    await world.runFor(7 * MINUTE);
    expect(windows()).toEqual([[0, 1]]);
    const { version } = running.record;
    await world.runFor(60 * MINUTE);
    expect(running.record).toMatchObject({
      version,
      attempt: 2,
      activity: { kind: "parked" },
      restarts: { streak: 0 },
    });
  });

  test.each([
    ["empty files", []],
    ["rejected records", [40_000_000]],
    ["late records", [-60]],
  ])("with idle set, %s do not keep the last window open", async (_, minutes) => {
    const { deliver, windows } = await watching({ idle: "1 min" });
    await deliver(0);
    for (let deliveries = 0; deliveries < 4; deliveries++) await deliver(...minutes);
    expect(windows()).toEqual([[0, 1]]);
  });

  test("a record from the far future is rejected, and moves no watermark", async () => {
    const { world, deliver, windows } = await watching({});
    await deliver(0, 40_000_000, 0);
    await deliver(0, 7);
    expect(world.output("/out/_rejected")).toMatchObject([{ line: 2, reason: expect.stringContaining("maxFuture") }]);
    expect([windows(), world.output("/out/_late")]).toEqual([[[0, 3]], []]);
  });
});

test("files that arrive one at a time go to each subtask in turn", async () => {
  const world = new World();
  const config = { "execution.checkpointing.interval": "30 s" };
  world.write("/in/0.ndjson", [{ n: 0 }]);
  await world.submit(
    jobOf(() => files("/in", { watch: true })),
    { parallelism: 2, config },
  );
  for (let n = 1; n < 4; n++) {
    await world.runFor(10_000);
    world.write(`/in/${n}.ndjson`, [{ n }]);
  }
  await world.runFor(10_000);
  const readers = world
    .calls({ op: "store.get", target: "/in/" })
    .map(({ target, invocation }) => [target, invocation.event.subtask]);
  expect([...new Map(readers).values()]).toEqual([0, 1, 0, 1]);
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
