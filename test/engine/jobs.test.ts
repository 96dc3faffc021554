import { buckets, files, job, session, sliding, tumbling } from "belayer";
import { expect, test } from "vitest";
import * as z from "zod";
import { compile } from "../../packages/runtime/plan/compile.ts";
import { count, failureOf, jobOf, OFTEN, run, slowWorld, sorted } from "./jobs.ts";

const numbers = (length) => Array.from({ length }, (_, n) => ({ n }));
const timed = () => files("/in", { eventTime: (event) => event.n });
const keeping = (make) => ({ uid: "keeper", init: () => null, onEvent: make });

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

const pingPong = {
  ...keeping((state, _event, ctx) => ctx.setTimer("ping", 0) ?? state),
  onTimer: (state, { name }, ctx) => ctx.setTimer(name === "ping" ? "pong" : "ping", 0) ?? state,
};

test.each([
  [
    "timers that set each other",
    () =>
      timed()
        .keyBy(() => 0)
        .process(pingPong),
    /keep setting "p.ng" for their own time/,
  ],
  ["NaN in output", () => files("/in").map(() => ({ sum: [Number.NaN] })), /the record\.sum\[0\] is NaN/],
  ["a map that returns nothing", () => files("/in").map((event) => event.missing), /the record is undefined/],
  [
    "a key that is undefined",
    () =>
      timed()
        .keyBy((event) => event.user)
        .window(tumbling(5))
        .aggregate(count),
    /keyBy before operator "count" returned undefined/,
  ],
  [
    "a class instance in state",
    () =>
      files("/in")
        .keyBy(() => 0)
        .process(keeping(() => ({ url: new URL("a:b") }))),
    /operator "keeper" holds an instance of URL/,
  ],
  [
    "an onEvent that returns nothing",
    () =>
      files("/in")
        .keyBy(() => 0)
        .process(keeping(() => {})),
    /onEvent of operator "keeper" returned nothing/,
  ],
  ...[tumbling("1 min"), session("1 min")].map((windows) => [
    `text that is added to a number in ${windows.kind} windows`,
    () =>
      files("/in", { eventTime: () => 0 })
        .keyBy(() => 0)
        .window(windows)
        .aggregate({ uid: "sum", init: () => 0, add: (sum) => `${sum}3`, merge: (a, b) => a + b }),
    /add of operator "sum" joined text to the number 0, and returned "03"/,
  ]),
  [
    "text that is added to a number inside an object",
    () =>
      timed()
        .keyBy(() => 0)
        .window(tumbling(5))
        .aggregate({ uid: "sum", init: () => ({ n: 0 }), add: (sum) => Object.assign(sum, { n: `${sum.n}3` }) }),
    /joined text to the number 0, and returned "03"/,
  ],
  [
    "input that is all rejected",
    () => files("/in", { eventTime: (event) => event.ts }),
    /every record was rejected.*a\.ndjson:1/,
  ],
  [
    "a sink's error, even if the job catches it,",
    () =>
      files("/in")
        .keyBy(() => 0)
        .process(
          keeping((state, _event, ctx) => {
            try {
              ctx.emit(Number.NaN);
            } catch {}
            return state;
          }),
        ),
    /the record is NaN/,
  ],
])("%s fails the job with the cause", async (_name, stream, message) => {
  expect(await failureOf(stream, numbers(2))).toMatch(message);
});

test.each([
  ["a missing param", ({ params }) => files(params.input).to(buckets("/out")), /--param input=/],
  ["a misspelt option", () => files("/in", { latness: 5 }).to(buckets("/out")), /no option "latness"/],
  [
    "a window with no event time",
    () =>
      files("/in")
        .keyBy(() => 0)
        .window(tumbling(5))
        .aggregate(count)
        .to(buckets("/out")),
    /eventTime/,
  ],
  [
    "a session with no merge",
    () =>
      timed()
        .keyBy(() => 0)
        .window(session(5))
        .aggregate({ ...count, merge: undefined })
        .to(buckets("/out")),
    /function as merge/,
  ],
  ["sliding windows with gaps", () => sliding("1 min", "1 h"), /leaves gaps/],
  ["a window of 1 M", () => tumbling("1 M"), /month/],
  [
    "an async map",
    () =>
      files("/in")
        .map(async () => 1)
        .to(buckets("/out")),
    /async function/,
  ],
  ["a stream with no sink", () => files("/in"), /must return a stream that ends in/],
  ["an output inside the input", () => files("/in").to(buckets("/in/out")), /would read what it writes/],
  [
    "two sinks in one folder",
    () => [files("/a").to(buckets("/out")), files("/b").to(buckets("/out/"))],
    /a folder of its own/,
  ],
  [
    "one uid twice",
    () => [files("/a", { uid: "x" }).to(buckets("/o")), files("/b", { uid: "x" }).to(buckets("/p"))],
    /uid "x"/,
  ],
])("%s is refused before the job starts", async (_name, build, message) => {
  await expect(compile(job("bad", build), { params: {}, shipped: new Map(), base: "/" })).rejects.toThrow(message);
});
