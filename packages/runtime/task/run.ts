import { CheckpointUnreadable, messageOf } from "../../core/errors.ts";
import type { Decision } from "../../core/job/decision.ts";
import { failAttempt, failJob } from "../../core/job/lifecycle.ts";
import { type Failure, isCurrent, type JobRecord, recoveryPoint } from "../../core/job/record.ts";
import { updateJob } from "../../core/job/store.ts";
import { explainUnreadable, noteUnreadable } from "../../core/recovery/unreadable.ts";
import { openSnapshot } from "../../core/snapshot/read.ts";
import { claimSubtask } from "../../core/workflow/claim.ts";
import { SHORT_EXECUTION_MS, type TaskRef } from "../../core/workflow/round.ts";
import { withRetries } from "../retry.ts";
import { describeProvenance } from "../sources/connector.ts";
import { Attempt } from "./attempt.ts";
import { Checkpointer } from "./checkpointer.ts";
import { Engine } from "./engine.ts";
import { reportProgress, runLoop } from "./loop.ts";
import type { JobCode, TaskPorts } from "./ports.ts";

/** What a task keeps in hand to record why it ended. */
const RESERVE_MS = 5000;
/** How long a task whose attempt is over waits for the publishing that it has begun. Others finish what it leaves. */
const FAREWELL_MS = 4000;

/**
 * Runs one subtask of one attempt until the job record fences it. A failure goes into the record, and is thrown
 * only if it cannot. `remainingMs` is how long the host lets it run.
 */
export async function runTask(ports: TaskPorts, ref: TaskRef, remainingMs: number): Promise<void> {
  const startedAt = ports.clock.now();
  const job = await claimSubtask(ports, ref);
  if (!job) return;
  const attempt = new Attempt(ports, job, ref.subtask, deadlineOf(job, startedAt, remainingMs));
  const started: { code?: JobCode; engine?: Engine; checkpointer?: Checkpointer } = {};

  const work = async (): Promise<void> => {
    const handle = recoveryPoint(job);
    const [code, snapshot] = await Promise.all([ports.loadCode(job), handle && openSnapshot(ports, handle)]);
    started.code = code;
    started.engine = new Engine(attempt, code.plan);
    if (snapshot) await started.engine.restore(snapshot);
    started.checkpointer = new Checkpointer(attempt, started.engine);
    if (!attempt.isOver) await runLoop(attempt, started.engine, started.checkpointer);
  };
  // Not awaited: a task that hangs in a call must still return when it is fenced.
  attempt.inBackground(work());

  try {
    await attempt.ended;
    if (started.engine)
      await farewell(attempt, [reportProgress(attempt, started.engine), ...(started.checkpointer?.completions ?? [])]);
  } catch (error) {
    const failure = {
      name: error instanceof Error ? error.name : "Error",
      message: messageOf(error),
      stack: traceOf(started.code?.locate(error), started.engine),
      subtask: ref.subtask,
    };
    await withRetries(ports.clock, () =>
      updateJob(ports, attempt.job, (decision) =>
        isCurrent(decision.job, ref.attempt) ? afterFailure(decision, error, failure) : decision,
      ),
    );
  } finally {
    started.engine?.close();
  }
}

function traceOf(frames: string | undefined, engine: Engine | undefined): string | undefined {
  const record = engine?.sources.find(({ splits }) => splits.failedOn)?.splits.failedOn;
  return [frames, record && `on the record at ${describeProvenance(record)}`].filter(Boolean).join("\n") || undefined;
}

function deadlineOf({ execution }: JobRecord, startedAt: number, remainingMs: number): number {
  const limitMs =
    execution.kind === "short" ? Math.min(remainingMs, execution.since + SHORT_EXECUTION_MS - startedAt) : remainingMs;
  return startedAt + limitMs - Math.min(RESERVE_MS, limitMs / 10);
}

async function farewell({ ports }: Attempt, work: readonly Promise<unknown>[]): Promise<void> {
  const done = new AbortController();
  void Promise.allSettled(work).then(() => done.abort("done"));
  await ports.clock.sleep(FAREWELL_MS, done.signal);
}

function afterFailure(decision: Decision, error: unknown, failure: Failure): Decision {
  const { job } = decision;
  if (error instanceof CheckpointUnreadable) {
    const id = recoveryPoint(job)?.id ?? 0;
    return noteUnreadable(decision, id, explainUnreadable(job, id, error));
  }
  // By name, since the job's own copy of the API has its own classes.
  return ["Unrecoverable", "InvalidInput"].includes(failure.name)
    ? failJob(decision, failure)
    : failAttempt(decision, job.attempt, failure);
}
