import { CheckpointUnreadable, NotFound, WrongState, whenConvenient } from "../errors.ts";
import { change, type Decision, withStatus } from "../job/decision.ts";
import { followUp } from "../job/follow-up.ts";
import type { AuditEntry } from "../job/history.ts";
import { newExecution } from "../job/lifecycle.ts";
import { isActive, type JobRecord, type SnapshotHandle } from "../job/record.ts";
import { readJob, updateJob } from "../job/store.ts";
import { listBuckets } from "../output/bucket-listing.ts";
import { outputLayout } from "../output/layout.ts";
import type { Ports } from "../ports.ts";
import { verifySnapshot } from "../snapshot/files.ts";
import { openSnapshot } from "../snapshot/read.ts";
import { keys } from "../storage/table-layout.ts";
import { relativesOf } from "./lineage.ts";

export interface DiscardPlan {
  readonly checkpoint: number;
  readonly cause: string;
  /** What the job then restores. Null: it reads its input from the beginning, with no state. */
  readonly resumesFrom: number | null;
  /** The flagged buckets whose records the job will write again. */
  readonly repeats: readonly string[];
}

function handlesOf(job: JobRecord): readonly SnapshotHandle[] {
  return [...(job.origin ? [job.origin.handle] : []), ...job.retained];
}

/** Says what giving up a checkpoint would cost, and changes nothing. One that can be read is refused. */
export async function planDiscard(ports: Ports, job: JobRecord, checkpoint: number): Promise<DiscardPlan> {
  const handles = handlesOf(job);
  const handle = handles.find(({ id }) => id === checkpoint);
  if (!handle) {
    const retained = handles.map(({ id }) => id).join(", ") || "none";
    throw new NotFound(`job ${job.name} retains no checkpoint ${checkpoint}. It retains: ${retained}.`);
  }
  const cause = await troubleWith(ports, handle);
  if (cause === undefined) {
    throw new WrongState(`checkpoint ${checkpoint} of job ${job.name} can be read, so there is no need to give it up.`);
  }
  const resumesFrom = handles.filter((other) => other !== handle).at(-1)?.id ?? null;
  const repeats = handle === handles.at(-1) ? await flaggedAfter(ports, job, resumesFrom ?? 0) : [];
  return { checkpoint, cause, resumesFrom, repeats };
}

/** The one way to give a checkpoint up (invariant 3). Only a person calls it. */
export async function discardCheckpoint(ports: Ports, jobId: string, checkpoint: number): Promise<DiscardPlan> {
  const seen = await readJob(ports, jobId);
  const plan = await planDiscard(ports, seen, checkpoint);
  const audit: AuditEntry = {
    action: "discard",
    at: ports.clock.now(),
    checkpoint,
    cause: plan.cause,
    repeatedBuckets: plan.repeats.length,
  };
  // Written first, so that no discard goes unrecorded.
  await ports.table.put(keys.audit(jobId, checkpoint), audit);
  const discarded = await updateJob(ports, seen, (decision) => {
    const { job } = decision;
    if (!handlesOf(job).some(({ id }) => id === checkpoint)) return decision;
    if (job.activity.kind === "ending" && job.activity.as === "FINISHED" && job.retained.at(-1)?.id === checkpoint) {
      // The job's last output was never flagged, so it has not finished after all.
      return newExecution(withStatus(drop(decision, checkpoint), "RESTARTING"), "long");
    }
    const dropped = drop(decision, checkpoint);
    // A new execution does not sit out the old one's backoff, and a running attempt may build on the lost files.
    return isActive(job) ? newExecution(dropped, "long") : dropped;
  });
  await whenConvenient(followUp(ports, discarded));
  return plan;
}

function drop(decision: Decision, checkpoint: number): Decision {
  const { retained, origin } = decision.job;
  return change(decision, {
    retained: retained.filter(({ id }) => id !== checkpoint),
    origin: origin?.handle.id === checkpoint ? undefined : origin,
    unreadable: undefined,
  });
}

async function troubleWith(ports: Ports, handle: SnapshotHandle): Promise<string | undefined> {
  try {
    await verifySnapshot(ports.store, await openSnapshot(ports, handle), () => true);
    return undefined;
  } catch (error) {
    if (error instanceof CheckpointUnreadable) return error.message;
    throw error;
  }
}

/** Without its origin, a job also repeats what the jobs before it wrote. */
async function flaggedAfter(ports: Ports, job: JobRecord, checkpoint: number): Promise<string[]> {
  const flagged: string[] = [];
  for (const { id } of [...(await relativesOf(ports, job)), job]) {
    for (const folder of job.outputs.flatMap(outputLayout.channels)) {
      for await (const bucket of listBuckets(ports.store, folder, id, checkpoint)) {
        if (bucket.flagged) flagged.push(bucket.location);
      }
    }
  }
  return flagged;
}
