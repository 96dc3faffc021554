import { WrongState } from "../../core/errors.ts";
import { isTerminal, type JobRecord } from "../../core/job/record.ts";
import { resumeJob } from "../../core/job/resume.ts";
import { listJobs } from "../../core/job/store.ts";
import { modeOf } from "../../core/job/submission.ts";
import { publishedId } from "../../core/output/on-commit.ts";
import { owesHandoff } from "../../core/upgrade/trial.ts";
import { looksInTurns } from "../../runtime/sources/probes.ts";
import { CommitCalls } from "./commit-calls.ts";
import { type Host, startHost } from "./host.ts";
import { tryLock } from "./lock.ts";
import { TICK_MS } from "./scheduler.ts";
import { openStorage, type StorageSpec } from "./storage.ts";
import { taskThreads } from "./threads.ts";

export interface SessionOptions {
  /** Something failed and will be tried again. `jobId` is undefined if it was the search for jobs. */
  onTrouble(jobId: string | undefined, error: unknown): void;
  /** What jobs write to their console. Default: stderr. */
  readonly onOutput?: ((chunk: string | Uint8Array) => void) | undefined;
}

const SEARCH_MS = 2 * TICK_MS;

/** The one host of a data folder's session-mode jobs. When it resolves, every unfinished one is recovering. */
export async function startSession(spec: StorageSpec, { onTrouble, onOutput }: SessionOptions): Promise<Host> {
  const lock = await tryLock(spec.dataDir, "session");
  if (!lock) {
    throw new WrongState(
      `another belayer serve is using ${spec.dataDir}. Stop it, or give this one another --data-dir.`,
    );
  }
  const owns = (job: JobRecord): boolean => modeOf(job) === "session";
  const host = startHost({ storage: openStorage(spec), tasks: taskThreads(spec, onOutput), owns, onTrouble });
  const { ports } = host;
  const unfinished = async (): Promise<JobRecord[]> =>
    (await listJobs(ports)).filter((job) => owns(job) && (!isTerminal(job) || owesHandoff(job)));
  const recover = async (job: JobRecord): Promise<void> => {
    const { activity } = job;
    // Files may have come anywhere while no tick looked, and only a resumed job lists everything.
    const isBehind = activity.kind === "parked" && activity.alarm.probes.some(looksInTurns);
    if (activity.kind === "suspended" || isBehind)
      await resumeJob(ports, job.id, job).catch((e) => onTrouble(job.id, e));
    else await host.adopt(job.id);
  };

  const commits = new CommitCalls(spec, { onTrouble, onOutput: onOutput ?? ((chunk) => process.stderr.write(chunk)) });
  const closing = new AbortController();
  const close = async (): Promise<void> => {
    closing.abort();
    commits.close();
    await host.close();
    await lock.release();
  };
  // Other processes submit jobs too, straight to the table.
  const search = async (): Promise<void> => {
    await ports.clock.sleep(SEARCH_MS, closing.signal);
    while (!closing.signal.aborted) {
      try {
        const jobs = await listJobs(ports);
        for (const job of jobs) if (owns(job) && !isTerminal(job)) void host.adopt(job.id);
        const newest = new Map(jobs.filter((job) => publishedId(job) > 0).map((job) => [job.lineage, job]));
        for (const job of [...newest.values()].filter(owns)) void commits.tend(job).catch((e) => onTrouble(job.id, e));
      } catch (error) {
        onTrouble(undefined, error);
      }
      await ports.clock.sleep(SEARCH_MS, closing.signal);
    }
  };
  try {
    await Promise.all((await unfinished()).map(recover));
  } catch (error) {
    await close();
    throw error;
  }
  void search();
  return { ...host, close };
}
