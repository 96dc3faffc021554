import { kinesis, type Stream } from "../../sdk/index.ts";
import type { Dice } from "../world/dice.ts";
import { type Delivery, FAR_AHEAD_MS, FIRST_TS, type Hit, type Input, idleOf, KEYS, OPTIONS } from "./input.ts";

/** Two polls of a shard, and as much as two clocks differ. A stall may be far longer, and must make nothing late. */
const SHARD_DELAY_MS = 15_000;

/** Hits in time order, each key's on one shard at a time, with splits and merges between them. */
export function kinesisInput(dice: Dice, spanMs: number): Input {
  const shardOf = new Map<string, string>();
  const shards = dice.between(1, 3);
  const hits: Hit[] = [];
  const broken: string[] = [];
  const deliveries: Delivery[] = [{ atMs: 0, deliver: (world) => void world.streams.create("hits", { shards }) }];
  const put =
    (key: string, line: string): Delivery["deliver"] =>
    ({ streams }) => {
      const open = streams.openShards("hits");
      shardOf.set(key, shardOf.get(key) ?? (open[shardOf.size % open.length] as string));
      streams.put("hits", shardOf.get(key) as string, Buffer.from(line));
    };
  const count = dice.between(5, 30);
  for (let id = 0; id < count; id++) {
    // In bursts, so that the job has time to park.
    const atMs = 10 * Math.floor((spanMs * (id - (id % 6))) / count / 10);
    const key = dice.pick(KEYS);
    if (dice.chance(0.07)) deliveries.push({ atMs, deliver: reshard(shardOf, dice.fraction()) });
    if (dice.chance(0.05)) {
      const line = `{"broken": ${id}`;
      broken.push(line);
      deliveries.push({ atMs, deliver: put(key, line) });
    }
    hits.push({ id, key, ts: Math.max(FIRST_TS + atMs + (id % 6) * 400, (hits.at(-1)?.ts ?? 0) + 10), split: 0 });
    deliveries.push({ atMs, deliver: put(key, JSON.stringify(hits.at(-1))) });
  }
  hits.push({ id: count, key: "last", ts: FIRST_TS + FAR_AHEAD_MS, split: 0 });
  const idle = idleOf(dice);
  const source = (): Stream<Hit> => kinesis("hits", { ...OPTIONS, deliveryDelay: SHARD_DELAY_MS, idle });
  return {
    kind: "kinesis",
    idle,
    hits,
    broken,
    deliveries,
    source,
    close: put("last", JSON.stringify(hits.at(-1))),
  };
}

function reshard(shardOf: Map<string, string>, roll: number): Delivery["deliver"] {
  return ({ streams }) => {
    const open = streams.openShards("hits");
    const index = Math.floor(roll * open.length);
    const parents = open.slice(index, index + (open.length > 2 || roll < 0.25 ? 2 : 1)) as [string, string?];
    const [first, second] = parents;
    const children = second ? [streams.merge("hits", first, second)] : streams.split("hits", first);
    const moved = [...shardOf].filter(([, shard]) => parents.includes(shard));
    for (const [at, [key]] of moved.entries()) shardOf.set(key, children[at % children.length] as string);
  };
}
