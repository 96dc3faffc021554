import { files, sliding, tumbling } from "belayer";
import { describe, expect, test } from "vitest";
import { run, sorted } from "../support/simulated-jobs.ts";

const keyed = () => files("/in", { eventTime: (event) => event.t }).keyBy((event) => event.k);
const inputs = { "a.ndjson": ["a", "b", "c", "a", "b", "c"].map((k, t) => ({ k, t, cents: 100 })) };

describe.each([1, 2])("at parallelism %i", (parallelism) => {
  const valuesOf = async (stream) => (await run(stream, inputs, [parallelism])).results.map(({ value }) => value);

  test("a record that add keeps as its total is a total of its own in each sliding window", async () => {
    const add = (total, event) => (total ? Object.assign(total, { cents: total.cents + event.cents }) : event);
    const values = await valuesOf(() =>
      keyed()
        .window(sliding(30, 10))
        .aggregate({ uid: "sum", init: () => null, add, merge: add }),
    );
    expect(values.map(({ cents }) => cents)).toEqual(new Array(9).fill(200));
  });

  test("changing one sliding window's result changes no other's", async () => {
    const values = await valuesOf(() =>
      keyed()
        .window(sliding(30, 10))
        .aggregate({ uid: "all", init: () => [], add: (all, event) => [...all, event] })
        .map((row) => {
          for (const event of row.value) event.cents /= 100;
          return row;
        }),
    );
    expect(values.flat().map(({ cents }) => cents)).toEqual(new Array(18).fill(1));
  });

  const EMPTY = { times: [] };
  test.each([
    ["the same object", () => EMPTY],
    ["a shallow copy of one", () => ({ ...EMPTY })],
  ])("keys share no state where init returns %s", async (_, init) => {
    const add = (state, event) => {
      state.times.push(event.t);
      return state;
    };
    const expected = sorted([0, 1, 2].map((t) => ({ times: [t, t + 3] })));
    expect(sorted(await valuesOf(() => keyed().window(tumbling(10)).aggregate({ uid: "w", init, add })))).toEqual(
      expected,
    );

    const onEvent = (state, event, ctx) => {
      if (add(state, event).times.length === 2) ctx.emit({ value: state });
      return state;
    };
    expect(sorted(await valuesOf(() => keyed().process({ uid: "p", init, onEvent })))).toEqual(expected);
  });
});
