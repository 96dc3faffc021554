import { calendar, files, session, sliding, tumbling } from "belayer";
import { describe, expect, test } from "vitest";
import { Dice } from "../../packages/simulator/world/dice.ts";
import { count, run, sorted } from "../support/simulated-jobs.ts";

const LATENESS = 40;
const source = () => files("/in", { eventTime: (event) => event.t, lateness: LATENESS });

const dice = new Dice(7);
const inputs = Object.fromEntries(
  [0, 300, 2500, 2600, 100, 5000].map((from, file) => [
    `${file}.ndjson`,
    Array.from({ length: 250 }, (_, line) => ({
      id: file * 1000 + line,
      k: `k${dice.between(0, 9)}`,
      t: from + line * 8 - (dice.fraction() < 0.15 ? dice.between(0, 300) : 0),
    })),
  ]),
);

/** Each record with the watermark of its own file at that point. */
const judged = Object.values(inputs).flatMap((events) => {
  let highest = Number.NEGATIVE_INFINITY;
  return events.map((event) => {
    highest = Math.max(highest, event.t);
    return { event, watermark: highest - LATENESS };
  });
});
const onTime = judged.filter(({ event, watermark }) => event.t >= watermark).map(({ event }) => event);
const behind = judged.filter(({ event, watermark }) => event.t < watermark).map(({ event }) => event);
const byKey = (events) => [...new Set(events.map((e) => e.k))].map((key) => [key, events.filter((e) => e.k === key)]);

function plainWindows(size, slide) {
  const windows = new Map();
  const late = [];
  for (const { event, watermark } of judged) {
    const starts = [];
    for (let start = Math.floor(event.t / slide) * slide; start + size > event.t; start -= slide) starts.push(start);
    const open = starts.filter((start) => start + size > watermark);
    if (open.length === 0) late.push(event);
    for (const start of open) {
      const row = windows.get(`${event.k} ${start}`) ?? { key: event.k, start, end: start + size, value: 0 };
      windows.set(`${event.k} ${start}`, { ...row, value: row.value + 1 });
    }
  }
  return { results: [...windows.values()], late };
}

function plainSessions(gap) {
  return byKey(onTime).flatMap(([key, events]) => {
    const sessions = [];
    for (const { t } of events.sort((a, b) => a.t - b.t)) {
      if (!(sessions.at(-1)?.end >= t)) sessions.push({ key, start: t, end: 0, value: 0 });
      sessions.at(-1).end = t + gap;
      sessions.at(-1).value++;
    }
    return sessions;
  });
}

describe.each([[[1]], [[4]], [[2, 3, 1, 1, 2, 2]]])("at parallelism %j", (parallelisms) => {
  const check = async (stream, expected) => {
    const { results, late, record } = await run(stream, inputs, parallelisms);
    expect(expected.late.length).toBeGreaterThan(10);
    expect(sorted(results)).toEqual(sorted(expected.results));
    expect(sorted(late)).toEqual(sorted(expected.late));
    expect(record.totals).toEqual({ read: 1500, written: results.length, late: late.length, rejected: 0 });
  };
  const keyed = () => source().keyBy((event) => event.k);

  test("tumbling windows and their late records are those of a plain computation", () =>
    check(() => keyed().window(tumbling(100)).aggregate(count), plainWindows(100, 100)));

  test("a sliding window with no merge takes a record only while the record's own split has it open", () =>
    check(
      () =>
        keyed()
          .window(sliding(100, 30))
          .aggregate({ ...count, merge: undefined }),
      plainWindows(100, 30),
    ));

  test("sessions are those of a plain computation", () =>
    check(() => keyed().window(session(40)).aggregate(count), { results: plainSessions(40), late: behind }));

  test("a session's result reaches the later window that holds its last millisecond", () => {
    const perWindow = new Map();
    for (const { end } of plainSessions(40)) {
      const start = Math.floor((end - 1) / 8) * 8;
      perWindow.set(start, (perWindow.get(start) ?? 0) + 1);
    }
    const results = [...perWindow].map(([start, value]) => ({ key: "all", start, end: start + 8, value }));
    const stream = () =>
      keyed()
        .window(session(40))
        .aggregate(count)
        .keyBy(() => "all")
        .window(tumbling(8))
        .aggregate({ ...count, uid: "second" });
    return check(stream, { results, late: behind });
  });

  test("a record that passes an unordered process is judged by its own split, and stored as it was read", () => {
    const pass = {
      uid: "pass",
      init: () => 0,
      onEvent(seen, event, ctx) {
        ctx.emit({ name: event.k });
        return seen + 1;
      },
    };
    const stream = () =>
      source()
        .map((event) => Object.assign(event, { changed: true }))
        .keyBy((event) => event.id % 7)
        .process(pass)
        .keyBy((event) => event.name)
        .window(tumbling(100))
        .aggregate(count);
    return check(stream, plainWindows(100, 100));
  });

  test("an ordered process sees a key's records by time, then file, then line, with its timers in their place", () => {
    const results = byKey(onTime).flatMap(([key, events]) =>
      events
        .sort((a, b) => a.t - b.t || a.id - b.id)
        .flatMap((event, n, all) => {
          const silence = all[n + 1]?.t <= event.t + 60 ? [] : [{ key, silentAt: event.t + 60, n: n + 1 }];
          return [{ id: event.id, n }, ...silence];
        }),
    );
    const stream = () =>
      keyed().process({
        uid: "order",
        ordered: true,
        init: () => 0,
        onEvent(n, event, ctx) {
          ctx.emit({ id: event.id, n });
          ctx.setTimer("silence", ctx.time + 60);
          return n + 1;
        },
        onTimer(n, timer, ctx) {
          ctx.emit({ key: ctx.key, silentAt: timer.time, n });
          return n;
        },
      });
    return check(stream, { results, late: behind });
  });
});

const at = (...times) => ({ "a.ndjson": times.map((t) => ({ t })) });
const one = () => files("/in", { eventTime: (event) => event.t }).keyBy(() => "k");

test("a ttl runs on event time from the last write", async () => {
  const numbered = {
    uid: "n",
    ttl: 100,
    init: () => 0,
    onEvent(n, _event, ctx) {
      ctx.emit(n);
      return n + 1;
    },
  };
  const { results } = await run(() => one().process(numbered), at(0, 99, 198, 298, 299));
  expect(results).toEqual([0, 1, 2, 0, 1]);
});

test("setting a timer again replaces it, a cancelled one never fires, and clear drops the state but no timer", async () => {
  const timers = {
    uid: "timers",
    init: () => "fresh",
    onEvent(_state, event, ctx) {
      ctx.setTimer("moved", event.t + 10);
      ctx.setTimer("cancelled", event.t + 5);
      ctx.cancelTimer("cancelled");
      return event.t === 2 ? ctx.clear() : "used";
    },
    onTimer(state, timer, ctx) {
      ctx.emit({ ...timer, state });
      return state;
    },
  };
  expect((await run(() => one().process(timers), at(1, 2))).results).toEqual([
    { name: "moved", time: 12, state: "fresh" },
  ]);
});

test("a timer that always sets the next stops at the first one past the end of the input", async () => {
  const heartbeat = {
    uid: "beat",
    ordered: true,
    init: () => false,
    onEvent(started, event, ctx) {
      if (!started) ctx.setTimer("beat", event.t + 10);
      return true;
    },
    onTimer(started, timer, ctx) {
      ctx.emit(timer.time);
      ctx.setTimer("beat", timer.time + 10);
      return started;
    },
  };
  expect((await run(() => one().process(heartbeat), at(0, 35))).results).toEqual([10, 20, 30, 40]);
});

test("a calendar month follows its time zone across a change to summer time", async () => {
  const times = ["2024-02-29T23:00:00Z", "2024-03-31T21:59:59Z", "2024-03-31T22:00:00Z"];
  const { results } = await run(
    () =>
      one()
        .window(calendar("month", { timeZone: "Europe/Berlin" }))
        .aggregate(count),
    at(...times),
  );
  expect(results.map(({ start, value }) => [new Date(start).toISOString(), value])).toEqual([
    ["2024-02-29T23:00:00.000Z", 2],
    ["2024-03-31T22:00:00.000Z", 1],
  ]);
});
