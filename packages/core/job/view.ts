import type { Ports } from "../ports.ts";
import { anchored } from "../storage/layout.ts";
import type { JobRecord, JobStatus } from "./record.ts";
import { modeOf } from "./submission.ts";
import type { Totals } from "./totals.ts";

/** What `status --json` prints. It is public, so it has only what will stay. Times are epoch milliseconds. */
export type JobView = {
  readonly id: string;
  readonly name: string;
  readonly status: JobStatus;
  /** It is RUNNING, has caught up with its sources, and holds no compute. */
  readonly parked: boolean;
  readonly mode: "session" | "per-job";
  readonly lineage: string;
  readonly createdAt: number;
  readonly parallelism: number;
  readonly attempt: number;
  readonly failovers: number;
  readonly locationsInitialized: boolean;
  /** The retained ones, oldest first. */
  readonly checkpoints: readonly { readonly id: number; readonly path: string }[];
  readonly lastCheckpointAt: number | null;
  /** As of the newest checkpoint. */
  readonly totals: Totals;
  readonly outputs: readonly string[];
  readonly failure: NonNullable<JobRecord["failure"]> | null;
  readonly unreadable: NonNullable<JobRecord["unreadable"]> | null;
};

export function viewOf({ root }: Pick<Ports, "root">, job: JobRecord): JobView {
  return {
    id: job.id,
    name: job.name,
    status: job.status,
    parked: job.activity.kind === "parked",
    mode: modeOf(job),
    lineage: job.lineage,
    createdAt: job.createdAt,
    parallelism: job.settings.parallelism,
    attempt: job.attempt,
    failovers: job.counts.failovers,
    locationsInitialized: job.locationsInitialized,
    checkpoints: job.retained.map(({ id, location }) => ({ id, path: anchored(root, location) })),
    lastCheckpointAt: job.lastCompletedAt,
    totals: job.totals,
    outputs: job.outputs,
    failure: job.failure ?? null,
    unreadable: job.unreadable ?? null,
  };
}
