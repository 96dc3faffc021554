import { isDeepStrictEqual } from "node:util";
import { Unrecoverable } from "../errors.ts";
import type { Ports } from "../ports.ts";
import { sha256 } from "../storage/checksum.ts";
import { cancelJob } from "./control.ts";
import { isEndingOrEnded, type JobRecord } from "./record.ts";
import { resumeJob } from "./resume.ts";
import { findJob, readJob } from "./store.ts";
import { type JobSpec, submitJob } from "./submit.ts";

// A job that a stack declares is one job for as long as its key stands. A change resumes it with the new code, as
// `run --resume` does, in one conditional write: a deployment that is killed leaves either the old code or the new.

/** How long a deployment watches new code for a failure, if it neither commits nor parks sooner. */
const TRIAL_MS = 120_000;
const POLL_MS = 500;

export function declaredJobId(root: string, key: string): string {
  return sha256(JSON.stringify([root, key])).slice(0, 32);
}

/** Makes the job run this spec, with the state that it has. Throws, and goes back, if the spec fails at once. */
export async function deployJob(ports: Ports, id: string, spec: JobSpec): Promise<JobRecord> {
  const before = await findJob(ports, id);
  const live = before && !isEndingOrEnded(before) ? before : undefined;
  if (live && isSame(live, spec)) return live;

  const started = await (before ? resumeJob(ports, id, spec) : submitJob(ports, id, spec));
  const job = await afterTrial(ports, started);
  if (job.counts.failovers === started.counts.failovers) return job;

  const failed = `job ${job.name} failed as it started: ${job.failure?.message}`;
  if (job.retained.at(-1)?.id !== started.retained.at(-1)?.id) {
    throw new Unrecoverable(`${failed}. It has committed a checkpoint, so it keeps the new code. Deploy a fix.`);
  }
  if (live) await resumeJob(ports, id, live);
  else await withdrawJob(ports, id);
  throw new Unrecoverable(`${failed}. ${live ? "It is back on its earlier code." : "It was ended."} Deploy a fix.`);
}

/** Its checkpoints stay, so the same key declared again goes on from them. */
export async function withdrawJob(ports: Ports, id: string): Promise<void> {
  const job = await findJob(ports, id);
  if (job && !isEndingOrEnded(job)) await cancelJob(ports, id);
}

/** Through JSON, as the table drops what is undefined. */
function isSame(job: JobRecord, spec: JobSpec): boolean {
  const plain = ({ submission, settings }: JobSpec): unknown => JSON.parse(JSON.stringify({ submission, settings }));
  return isDeepStrictEqual(plain(job), plain(spec));
}

async function afterTrial(ports: Ports, started: JobRecord): Promise<JobRecord> {
  const { clock } = ports;
  const hasShownItself = (job: JobRecord): boolean =>
    job.counts.failovers > started.counts.failovers ||
    job.counts.completed > started.counts.completed ||
    job.activity.kind === "parked" ||
    isEndingOrEnded(job);
  let job = started;
  for (const end = clock.now() + TRIAL_MS; !hasShownItself(job) && clock.now() < end; ) {
    await clock.sleep(POLL_MS);
    job = await readJob(ports, started.id);
  }
  return job;
}
