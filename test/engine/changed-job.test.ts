import { buckets, files, job, tumbling } from "belayer";
import { expect, test } from "vitest";
import { World } from "../../packages/simulator/world/world.ts";
import { count } from "../support/simulated-jobs.ts";

const copying = (names, optionsOf = (_name) => ({})) =>
  job("copies", () => names.map((name) => files(`/in/${name}`, optionsOf(name)).to(buckets(`/out/${name}`))));

test("a source that would lose its positions to one put before it is refused, until it is given its uid", async () => {
  const world = new World();
  for (const name of ["orders", "refunds"]) world.write(`/in/${name}/a.ndjson`, [{ name }]);
  const running = await world.submit(copying(["orders"]));
  await running.finished();

  await expect(running.resume({}, copying(["refunds", "orders"]))).rejects.toThrow(/\/in\/orders.*uid: "source-0"/);

  const uids = { orders: "source-0", refunds: "refunds" };
  await running.resume(
    {},
    copying(["refunds", "orders"], (name) => ({ uid: uids[name] })),
  );
  await running.finished();
  expect([world.output("/out/orders"), world.output("/out/refunds")]).toEqual([
    [{ name: "orders" }],
    [{ name: "refunds" }],
  ]);
});

test.each([1, 2])(
  "a long window that the end of the input fired early expires no ttl, at parallelism %i",
  async (parallelism) => {
    const world = new World();
    const onEvent = (seen, event, ctx) => {
      if (!seen) ctx.emit(event.id);
      return true;
    };
    const billing = job("billing", () => {
      const distinct = files("/in", { eventTime: (event) => event.t })
        .keyBy((event) => event.id)
        .process({ uid: "seen", ttl: 100, init: () => false, onEvent });
      const totals = distinct
        .keyBy(() => "all")
        .window(tumbling(1000))
        .aggregate(count);
      return [distinct.to(buckets("/out/ids")), totals.to(buckets("/out/totals"))];
    });
    world.write("/in/1.ndjson", [{ id: "a", t: 10 }]);
    const running = await world.submit(billing, { parallelism });
    await running.finished();

    world.write("/in/2.ndjson", [
      { id: "a", t: 10 },
      { id: "b", t: 20 },
    ]);
    await running.resume();
    await running.finished();
    expect(world.output("/out/ids")).toEqual(["a", "b"]);
  },
);
