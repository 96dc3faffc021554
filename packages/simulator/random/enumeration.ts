import { watchInvariants } from "../invariants/watch.ts";
import { Dice } from "../world/dice.ts";
import { World } from "../world/world.ts";
import { fileInput } from "./file-input.ts";
import { PATIENCE_MS } from "./operator.ts";
import { type Run, requireRest } from "./run.ts";
import { JOBS } from "./shapes.ts";
import { Workload } from "./workload.ts";

/** It gives five files, with late and rejected records. */
const INPUT_SEED = 111;

const CONFIG = {
  "execution.checkpointing.interval": "1 s",
  "execution.checkpointing.data-inline-threshold": 0,
  "execution.checkpointing.create-directories-on-job-start": false,
};

/** Each call that the job makes when nothing goes wrong has two: before it, and after it. */
export async function countCrashPoints(): Promise<number> {
  const { world, failure } = await crashAt(undefined);
  if (failure) throw failure;
  return 2 * world.calls().length;
}

/** Runs one small job with two subtasks, and kills whichever invocation makes the call at that point. */
export async function crashAt(point: number | undefined): Promise<Run> {
  const world = new World({ workMs: 200, tickMs: 2000, pace: { batchBytes: 120, pollMs: 300, urgentPollMs: 100 } });
  const workload = new Workload(fileInput(new Dice(INPUT_SEED), "bounded", 0), JOBS["two sinks"]);
  watchInvariants(world, (bucket, line) => workload.onFlagged(bucket, line));
  for (const { deliver } of workload.input.deliveries) deliver(world);
  const fault = (point ?? 0) % 2 === 0 ? "crash-before" : "crash-after";
  const crash = point === undefined ? undefined : world.intercept({}, fault, { skip: point >> 1, times: 1 });
  try {
    const id = world.ports.random.token();
    const submit = (): ReturnType<World["submit"]> =>
      world.submit(workload.job(1), { parallelism: 2, config: CONFIG }, id);
    const job = await submit().catch((error: Error) =>
      error.name === "Runtime.ExitError" ? submit() : Promise.reject(error),
    );
    await job.finished(PATIENCE_MS);
    workload.requireComplete();
    await requireRest(world);
    if (crash?.hits.length === 0) throw new Error(`the run never reached crash point ${point}`);
    return { world, notes: [] };
  } catch (error) {
    return { world, notes: [], failure: error as Error };
  }
}
