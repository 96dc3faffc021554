import { whenConvenient } from "../../core/errors.ts";
import { keys } from "../../core/storage/table-layout.ts";
import type { Attempt } from "./attempt.ts";
import type { Checkpointer } from "./checkpointer.ts";
import { Duties } from "./duties.ts";
import type { Engine } from "./engine.ts";
import { Rounds } from "./rounds.ts";

// Committing a checkpoint takes dozens of calls in a row, and each needs the thread to go on. Behind slow job code they
// would get one step for each batch, so a slow turn is followed by a pause in proportion.
const SLOW_TURN_MS = 8;
const PAUSE_SHARE = 1 / 4;
const MAX_PAUSE_MS = 1000;

/** A subtask's one thread of work. State changes nowhere else, so whatever lies between two steps is a clean cut. */
export async function runLoop(attempt: Attempt, engine: Engine, checkpointer: Checkpointer): Promise<void> {
  const { clock, pace } = attempt.ports;
  const rounds = new Rounds(attempt, engine, checkpointer);
  const duties = new Duties(attempt, engine, rounds);
  let reported = { at: clock.now(), records: 0 };

  while (!attempt.isOver) {
    const startedAt = clock.now();
    let worked = await rounds.exchange.receive();
    for (const source of rounds.isHalted ? [] : engine.sources) {
      if (await source.discover()) rounds.noteChange();
      // What others have sent comes first, or a fast reader would fill the store with batches.
      const outcome = worked ? "looked" : await source.read();
      if (outcome === "read" || outcome === "moved") rounds.noteChange();
      if (outcome !== "idle") attempt.bell.ring();
    }
    await engine.settle();
    if (rounds.isDue || duties.needsRound) {
      await rounds.hold();
      worked = true;
    }
    await rounds.exchange.sendIfDue();
    if (!attempt.isOver) await duties.perform();

    const records = engine.dataflow.records.reduce((sum, count) => sum + count, 0);
    if (records !== reported.records && clock.now() - reported.at >= pace.progressMs) {
      reported = { at: clock.now(), records };
      attempt.inBackground(reportProgress(attempt, engine));
    }
    const turnMs = clock.now() - startedAt;
    if (turnMs >= SLOW_TURN_MS) await attempt.giveWay(Math.min(turnMs * PAUSE_SHARE, MAX_PAUSE_MS));
    const untilBarrierMs = rounds.barrierExpectedAt - clock.now();
    await (worked
      ? clock.sleep(0)
      : attempt.bell.wait(untilBarrierMs > 0 ? Math.min(untilBarrierMs, pace.pollMs) : pace.pollMs));
  }
}

export function reportProgress({ ports, job, subtask }: Attempt, engine: Engine): Promise<void> {
  return whenConvenient(ports.table.put(keys.progress(job.id, subtask), engine.progress()));
}
