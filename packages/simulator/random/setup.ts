import type { SubmitOptions } from "../world/code.ts";
import type { Dice } from "../world/dice.ts";
import type { WorldOptions } from "../world/world.ts";
import { fileInput, longInput } from "./file-input.ts";
import type { Input } from "./input.ts";
import { kinesisInput } from "./kinesis-input.ts";
import { pilingOptions, randomOptions, randomWorld } from "./settings.ts";
import { JOBS } from "./shapes.ts";

type JobName = keyof typeof JOBS;

/** What a run is made of. */
export interface Setup {
  readonly name: JobName;
  readonly input: Input;
  /** How long the faults last. */
  readonly spanMs: number;
  /** What each key's state carries beyond what it needs. */
  readonly ballastBytes: number;
  readonly world: WorldOptions;
  /** Asked anew for each submission and each resumption. */
  options(dice: Dice): SubmitOptions;
}

/** Such a run costs five of the others. It goes by the seed, so that scripts/simulation/bugs.mjs can ask for one. */
const COMPACTING_EVERY = 50;

export function setupOf(seed: number, dice: Dice): Setup {
  if (seed % COMPACTING_EVERY === 0) return compacting(dice);
  return dice.chance(0.06) ? wide(dice) : plain(dice);
}

function plain(dice: Dice): Setup {
  const spanMs = dice.pick([6000, 6000, 12_000, 12_000, 25_000]);
  const kind = dice.pick(["bounded", "bounded", "bounded", "bounded", "watched", "watched", "kinesis"] as const);
  const input = kind === "kinesis" ? kinesisInput(dice, spanMs) : fileInput(dice, kind, spanMs);
  const name = dice.pick(Object.keys(JOBS) as JobName[]);
  return { name, input, spanMs, ballastBytes: 0, world: randomWorld(dice), options: randomOptions };
}

/** State of several blocks, of which a wake reads and changes little, so that checkpoints come to be incremental. */
function wide(dice: Dice): Setup {
  const name = dice.pick(["numbering", "numbering", "timers", "sessions", "pairs"] as const);
  const input = fileInput(dice, "watched", 25_000, true);
  return { name, input, spanMs: 25_000, ballastBytes: 1200, world: randomWorld(dice), options: randomOptions };
}

/** Dozens of small checkpoints on large state, so that its runs are merged: the upper ones, and at times all. */
function compacting(dice: Dice): Setup {
  const world = randomWorld(dice);
  const parallelism = dice.pick([1, 1, 1, 2]);
  return {
    name: dice.pick(["pairs", "pairs", "pairs with a long ttl"] as const),
    input: longInput(dice),
    spanMs: 25_000,
    // With the larger, a table is too big to be written from memory where a merge will do.
    ballastBytes: dice.pick([1200, 8000]),
    world: { ...world, workMs: 400, pace: { ...world.pace, batchBytes: 100 } },
    options: (own) => pilingOptions(own, parallelism),
  };
}
