import { gzipSync } from "node:zlib";
import { files } from "../../sdk/index.ts";
import type { Dice } from "../world/dice.ts";
import {
  type Delivery,
  FAR_AHEAD_MS,
  FIRST_TS,
  type Hit,
  type Input,
  idleOf,
  KEYS,
  MANY_KEYS,
  OPTIONS,
} from "./input.ts";

/** The hits of file n lie from 6 s before to 21 s after n times 10 s, so no file is behind by more than this. */
const DELIVERY_DELAY_MS = 30_000;

/** Files that overlap in time, with hits out of order, and names in no order. If wide, the first has many keys. */
export function fileInput(dice: Dice, kind: "bounded" | "watched", spanMs: number, isWide = false): Input {
  const folder = dice.pick(["/in", "s3://data/in"]);
  const watch = kind === "watched";
  const idle = watch ? idleOf(dice) : undefined;
  const keys = isWide ? MANY_KEYS : KEYS.slice(0, dice.between(1, KEYS.length));
  const input = { hits: [] as Hit[], broken: [] as string[], deliveries: [] as Delivery[] };
  const count = isWide ? dice.between(4, 14) : dice.between(1, 5);
  const deliver = (share: number, name: string, lines: readonly string[]): void => {
    const text = lines.map((line) => `${line}\n`).join("");
    const content = name.endsWith(".gz") ? gzipSync(text) : text;
    const atMs = watch ? Math.floor((spanMs * share) / count) : 0;
    input.deliveries.push({ atMs, deliver: (world) => world.write(`${folder}/${name}`, content) });
  };
  for (let split = 0; split < count; split++) {
    const lines = fileLines(dice, split, isWide && split === 0 ? 45 : dice.between(1, isWide ? 2 : 12), keys, input);
    const grows = watch && folder === "/in" && dice.chance(0.3);
    const name = `${dice.between(0, 9)}-${split}.ndjson${!grows && dice.chance(0.1) ? ".gz" : ""}`;
    if (grows) deliver(split, name, lines.slice(0, dice.between(1, lines.length)));
    deliver(split + dice.fraction(), name, lines);
  }
  if (watch) {
    input.hits.push({ id: input.hits.length, key: "last", ts: FIRST_TS + FAR_AHEAD_MS, split: count });
    deliver(count, "5-last.ndjson", [JSON.stringify(input.hits.at(-1))]);
  }
  return {
    ...input,
    kind,
    idle,
    source: () => files(folder, { ...OPTIONS, ...(watch && { watch, deliveryDelay: DELIVERY_DELAY_MS, idle }) }),
  };
}

/** One file, in time order but for a few hits: one for each of many keys, and then a long tail for a few of them. */
export function longInput(dice: Dice): Input {
  const busy = MANY_KEYS.slice(0, dice.between(3, 10));
  const hits = Array.from({ length: MANY_KEYS.length + dice.between(30, 50) }, (_, id) => ({
    id,
    key: MANY_KEYS[id] ?? dice.pick(dice.chance(0.1) ? MANY_KEYS : busy),
    ts: FIRST_TS + id * 1010 - (dice.chance(0.1) ? dice.between(1, 5) * 1000 : 0),
    split: 0,
  }));
  return {
    kind: "bounded",
    idle: undefined,
    hits,
    broken: [],
    deliveries: [{ atMs: 0, deliver: (world) => world.write("/in/long.ndjson", hits) }],
    source: () => files("/in", OPTIONS),
  };
}

function fileLines(
  dice: Dice,
  split: number,
  count: number,
  keys: string[],
  into: { hits: Hit[]; broken: string[] },
): string[] {
  return Array.from({ length: count }, (_, index) => {
    if (index > 0 && dice.chance(0.08)) {
      into.broken.push(`{"broken": ${into.broken.length}`);
      return into.broken.at(-1) as string;
    }
    const id = into.hits.length;
    const second = split * 10 + Math.floor((index * 20) / count) - (dice.chance(0.3) ? dice.between(1, 6) : 0);
    const hit = { id, key: dice.pick(keys), ts: FIRST_TS + second * 1000 + id * 10, split };
    into.hits.push(hit);
    return JSON.stringify(hit);
  });
}
