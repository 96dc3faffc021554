import { buckets, files, job, tumbling } from "belayer";
import { expect, test } from "vitest";
import * as z from "zod";
import { count, jobOf, OFTEN, run, slowWorld, sorted } from "../support/simulated-jobs.ts";
import { keeping, numbers, timed } from "./parts.ts";

test.each([1, 3])(
  "at parallelism %i, a rejected record has its reason, its text, its file and its line",
  async (parallelism) => {
    const boom = (at) => (event) => {
      if (event.n === at) throw new Error(`no ${at}`);
      return event;
    };
    const forward = keeping((state, event, ctx) => {
      ctx.emit(event);
      return state;
    });
    const stream = () =>
      files("/in", { schema: z.object({ n: z.number() }) })
        .map(boom(1), { onError: "reject" })
        .flatMap(
          function* (event) {
            yield event;
            boom(2)(event);
          },
          { onError: "reject" },
        )
        .keyBy((event) => boom(3)(event).n, { onError: "reject" })
        .process(forward)
        .filter(boom(4), { onError: "reject" });
    const { results, rejected } = await run(stream, { "a.ndjson": [...numbers(6), '{"n": "x"}'] }, [parallelism]);
    expect(sorted(results)).toEqual(sorted([{ n: 0 }, { n: 5 }]));
    expect(rejected.sort((a, b) => a.line - b.line)).toEqual([
      ...[1, 2, 3, 4].map((n) => ({ reason: `no ${n}`, text: `{"n":${n}}`, file: "/in/a.ndjson", line: n + 1 })),
      { reason: expect.stringMatching(/^n: .*number/), text: '{"n": "x"}', file: "/in/a.ndjson", line: 7 },
    ]);
  },
);

test("a stage that feeds two sinks runs once, and each sink gets the late records of its own branch", async () => {
  const world = slowWorld();
  world.write("/in/a.ndjson", [{ n: 50 }, { n: 5 }]);
  let calls = 0;
  const running = await world.submit(
    job("two", () => {
      const events = timed().filter(() => ++calls);
      return [
        events.to(buckets("/raw")),
        events
          .keyBy(() => 0)
          .window(tumbling(10))
          .aggregate(count)
          .to(buckets("/sums")),
      ];
    }),
  );
  await running.finished();
  expect(calls).toBe(2);
  expect([world.output("/raw").length, world.output("/raw/_late")]).toEqual([2, []]);
  expect([world.output("/sums").length, world.output("/sums/_late")]).toEqual([1, [{ n: 5 }]]);
});

test("state comes back from a snapshot as it was, and keys of different types stay apart", async () => {
  const keys = [1, "1", 1n, true, "true", "__proto__", "\ud800"];
  const rich = (key) => ({
    key,
    at: new Date(5),
    set: new Set([Number.NaN]),
    map: new Map([[1n, Uint8Array.of(1)]]),
    $: -0,
  });
  const seen = [];
  const stream = () =>
    files("/in")
      .keyBy((event) => keys[event.n % keys.length])
      .process(
        keeping((state, _event, { key }) => {
          if (state) seen.push([state, rich(key)]);
          return state ?? rich(key);
        }),
      );
  await run(stream, { "a.ndjson": numbers(3000) }, [1, 2, 2]);
  expect(seen.length).toBeGreaterThanOrEqual(3000 - keys.length);
  for (const [state, expected] of seen) expect(state).toEqual(expected);
});

test("a finished job that is resumed with more input fires no window twice, and keeps its state", async () => {
  const world = slowWorld();
  world.write("/in/a.ndjson", [{ n: 1 }, { n: 12 }]);
  const stream = () =>
    timed()
      .keyBy(() => 0)
      .window(tumbling(10))
      .aggregate(count);
  const running = await world.submit(jobOf(stream), { config: OFTEN });
  await running.finished();
  world.write("/in/b.ndjson", [{ n: 15 }, { n: 25 }]);
  await running.resume({ parallelism: 2 });
  await running.finished();
  expect(world.output("/out").map(({ start }) => start)).toEqual([0, 10, 20]);
  expect(world.output("/out/_late")).toEqual([{ n: 15 }]);
});

test("a job goes on when two branches each reject half of its records", async () => {
  const world = slowWorld();
  world.write("/in/a.ndjson", numbers(2));
  const odd = ({ n }) => n || undefined;
  const silent = (uid) => ({ ...keeping(() => 1), uid });
  const running = await world.submit(
    job("two", () => {
      const events = files("/in");
      return ["a", "b"].map((uid) =>
        events
          .keyBy(odd, { onError: "reject" })
          .process(silent(uid))
          .to(buckets(`/${uid}`)),
      );
    }),
  );
  expect((await running.finished()).totals).toMatchObject({ read: 2, rejected: 2 });
});
