import {
  type AggregateOptions,
  type ProcessContext,
  type Stream,
  session,
  sliding,
  tumbling,
  type WindowResult,
  type Windows,
} from "../../sdk/index.ts";
import { type Hit, MANY_KEYS } from "./input.ts";
import { type Computed, numbered, paired, quietSpells, regrouped, sessions, windowed } from "./plain.ts";

/**
 * What a job does between its source and one sink. Each result is a list of facts, and each fact must appear once.
 * Every count in state is multiplied by `version`, so a migration that is skipped or repeated shows in the output.
 * Each key's state carries `ballast`, to fill several blocks of a state file.
 */
export interface Shape {
  build(hits: Stream<Hit>, version: number, ballast: string): Stream<readonly string[]>;
  plain(hits: readonly Hit[]): Computed;
}

interface Tally {
  ids: number[];
  weight: number;
  ballast: string;
}

function versioned<State extends { weight: number }>(
  uid: string,
  version: number,
  init: () => State,
): Pick<AggregateOptions<unknown, State>, "uid" | "version" | "init" | "migrate"> {
  const migrate = (old: unknown, from: number): State => ({
    ...(old as State),
    weight: ((old as State).weight / from) * version,
  });
  return { uid, version, init, migrate };
}

function tallies(
  hits: Stream<Hit>,
  version: number,
  ballast: string,
  windows: Windows,
  merges: boolean,
): Stream<WindowResult<string, Tally>> {
  const merge = (a: Tally, b: Tally): Tally => ({ ballast, ids: [...a.ids, ...b.ids], weight: a.weight + b.weight });
  return hits
    .keyBy((hit) => hit.key)
    .window(windows)
    .aggregate<Tally>({
      ...versioned<Tally>("tallies", version, () => ({ ids: [], weight: 0, ballast })),
      // In place, as users write it: a snapshot that shares the object would see later records.
      add(tally, hit) {
        tally.ids.push(hit.id);
        tally.weight += version;
        return tally;
      },
      ...(merges && { merge }),
    });
}

function windowShape(windows: Windows, merges: boolean, plain: Shape["plain"]): Shape {
  return {
    plain,
    build: (hits, version, ballast) =>
      tallies(hits, version, ballast, windows, merges).map(({ key, start, end, value }) => [
        `${key} ${start}-${end}: ${value.weight / version} of ${value.ids.toSorted((a, b) => a - b)}`,
      ]),
  };
}

const numbering: Shape = {
  plain: numbered,
  build: (hits, version, ballast) =>
    hits
      .keyBy((hit) => hit.key)
      .process({
        ...versioned("numbers", version, () => ({ weight: 0, ballast, last: new Map<number, number>() })),
        onEvent(state, hit, ctx: ProcessContext<string, string[]>) {
          state.weight += version;
          ctx.emit([`${hit.key} #${state.weight / version}`, `hit ${hit.id} after ${state.last.get(hit.split)}`]);
          state.last.set(hit.split, hit.id);
          return state;
        },
      }),
};

const QUIET_MS = 4005;

const timers: Shape = {
  plain: (hits) => quietSpells(hits, QUIET_MS),
  build: (hits, version, ballast) =>
    hits
      .keyBy((hit) => hit.key)
      .process({
        ...versioned("spells", version, () => ({ weight: 0, ballast })),
        ordered: true,
        onEvent({ weight }, hit, ctx: ProcessContext<string, string[]>) {
          ctx.emit([`hit ${hit.id} is #${weight / version + 1} of its spell`]);
          ctx.setTimer("quiet", hit.ts + QUIET_MS);
          return { weight: weight + version, ballast };
        },
        onTimer({ weight }, { time }, ctx) {
          ctx.emit([`${ctx.key} is quiet at ${time} after ${weight / version}`]);
          return ctx.clear();
        },
      }),
};

/** Every other hit of a key deletes its state, so a row that comes back from an older run shows in the output. */
function pairs(ttlMs: number): Shape {
  return {
    plain: (hits) => paired(hits, ttlMs),
    build: (hits, version, ballast) =>
      hits
        .keyBy((hit) => hit.key)
        .process({
          ...versioned("pairs", version, () => ({ weight: 0, id: 0, ballast: "" })),
          ordered: true,
          ...(Number.isFinite(ttlMs) && { ttl: ttlMs }),
          onEvent({ weight, id }, hit, ctx: ProcessContext<string, string[]>) {
            if (weight > 0) {
              ctx.emit([`hit ${hit.id} joins ${id}, the ${weight / version} that waited`]);
              return ctx.clear();
            }
            ctx.emit([`hit ${hit.id} waits`]);
            // Only the first rows are heavy, so that small runs pile up on a large one.
            return { weight: version, id: hit.id, ballast: hit.id < MANY_KEYS.length ? ballast : "" };
          },
        }),
  };
}

const twoStages: Shape = {
  plain: (hits) => regrouped(hits, 5000, 15_000),
  build: (hits, version, ballast) =>
    tallies(hits, version, ballast, tumbling(5000), true)
      .map(({ key, value }) => ({ length: key.length, count: value.weight / version }))
      .keyBy(({ length }) => length)
      .window(tumbling(15_000))
      .aggregate({
        ...versioned("totals", version, () => ({ weight: 0 })),
        add: ({ weight }, { count }) => ({ weight: weight + count * version }),
        merge: (a, b) => ({ weight: a.weight + b.weight }),
      })
      .map(({ key, start, value }) => [`length ${key} from ${start}: ${value.weight / version}`]),
};

/** Enough blanks to make the sink use its spool. */
const SPILLING = " ".repeat(270_000);

const copy: Shape = {
  plain: (hits) => ({ facts: hits.map((hit) => `hit ${hit.id}`), late: [] }),
  build: (hits) => hits.map((hit) => [`hit ${hit.id}${hit.id === 15 ? SPILLING : ""}`]),
};

const tumblingShape = windowShape(tumbling(5000), true, (hits) => windowed(hits, 5000, 5000));

/** By name, a job's shapes, one for each of its sinks. */
export const JOBS = {
  copy: [copy],
  numbering: [numbering],
  tumbling: [tumblingShape],
  sliding: [windowShape(sliding(4000, 2000), false, (hits) => windowed(hits, 4000, 2000))],
  sessions: [windowShape(session(3005), true, (hits) => sessions(hits, 3005))],
  timers: [timers],
  pairs: [pairs(Number.POSITIVE_INFINITY)],
  "pairs with a short ttl": [pairs(7005)],
  "pairs with a long ttl": [pairs(65_005)],
  "two stages": [twoStages],
  "two sinks": [numbering, tumblingShape],
} satisfies Record<string, readonly Shape[]>;
