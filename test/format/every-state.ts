import { gzipSync } from "node:zlib";
import { buckets, calendar, files, job, kinesis, session, sliding } from "../../packages/sdk/index.ts";
import { World } from "../../packages/simulator/world/world.ts";

// A job with every kind of source and of state, on the simulator. Its fixture is a savepoint from the middle of a file.
// A fixture holds positions in this input, so the input can never change.

const START = Date.UTC(2025, 0, 31, 22);
const TIMED = { eventTime: ({ t }) => Number(t), deliveryDelay: "7 d" };
const COUNT = { init: () => 0, add: (sum) => sum + 1, merge: (a, b) => a + b };
export const OUTPUTS = ["days", "sliding", "sessions", "ordered", "unique", "stream", "chained"].map(
  (name) => `/out/${name}`,
);
export const FIRST_ROWS = 300;

export const everyState = job("every-state", () => {
  const rows = files("/in", { ...TIMED, watch: true });
  const byUser = rows.keyBy(({ user }) => user);
  const streams = [
    byUser.window(calendar("day", { timeZone: "Europe/Berlin" })).aggregate({ uid: "days", ...COUNT }),
    byUser.window(sliding("2 h", "1 h")).aggregate({ uid: "sliding", ...COUNT }),
    byUser.window(session("1 min")).aggregate({ uid: "sessions", ...COUNT }),
    byUser.process({
      uid: "ordered",
      ordered: true,
      init: () => 0,
      onEvent: (seen, { id }, ctx) => ctx.emit({ id, seen }) ?? seen + 1,
    }),
    rows
      .keyBy(({ id }) => Number(id) % FIRST_ROWS)
      .process({
        uid: "unique",
        ttl: "30 d",
        init: () => ({ at: new Map(), bytes: new Uint8Array(), none: Number.NaN }),
        onEvent(state, _row, ctx) {
          if (state.at.size === 0) ctx.emit(ctx.key);
          return { ...state, at: state.at.set(ctx.time, new Date(ctx.time)) };
        },
      }),
    kinesis("events"),
    files("/upstream", { watch: true }),
  ];
  return streams.map((stream, index) => stream.to(buckets(OUTPUTS[index])));
});

function feed(world: World, batch: number): void {
  const ids = Array.from({ length: FIRST_ROWS }, (_, index) => batch * FIRST_ROWS + index);
  const lines = ids.map((id) => `${id};u${id % 4};${START + id * 14_000 + Math.floor(id / 50) * 300_000}\n`);
  const file = gzipSync(`id;user;t\n${lines.join("")}`, { level: 0 });
  // This byte names the system, and must be the same on each.
  file[9] = 3;
  world.write(`/in/${batch}.csv.gz`, file);
  for (const shard of world.streams.openShards("events")) {
    world.streams.put("events", shard, Buffer.from(JSON.stringify({ batch, shard })));
  }
}

/** With the input that there is at the savepoint, but for the other job's output. */
export function worldAtFirst(): World {
  const world = new World({ startAt: START + 86_400_000, pace: { batchBytes: 512 }, workMs: 200 });
  world.streams.create("events", { shards: 2 });
  feed(world, 0);
  return world;
}

export function feedTheRest(world: World): void {
  feed(world, 1);
}

/** Leaves the savepoint in /savepoint, beside /upstream and /out. */
export async function runToSavepoint(world: World): Promise<void> {
  world.write("/upstream-in/a.ndjson", [{ n: 1 }, { n: 2 }]);
  await (await world.submit(job("upstream", () => files("/upstream-in").to(buckets("/upstream"))))).finished();
  const config = { "execution.checkpointing.interval": "1 s", "execution.checkpointing.data-inline-threshold": 0 };
  const running = await world.submit(everyState, { config, parallelism: 2 });
  await running.until(() => OUTPUTS.slice(-3).every((output) => world.output(output).length > 0));
  const savepoint = await running.stop();
  await running.ended();
  for (const file of world.store.locationsUnder(savepoint)) {
    await world.store.put(`/savepoint${file.slice(savepoint.length)}`, await world.store.get(file));
  }
}
