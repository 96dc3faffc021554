// The bugs that the simulator must catch, each with the invariant that must be reported as broken. With a
// `step`, only its multiples are tried as seeds.

/** As in packages/simulator/random/setup.ts. */
const COMPACTING_EVERY = 50;
const COMPLETE = "packages/core/checkpoint/complete.ts";

const before = (file, find, text) => ({ file, find, replace: `${text}${find}` });
const after = (file, find, text) => ({ file, find, replace: `${find}${text}` });
const importing = (file, text) => before(file, 'import type { Ports } from "../ports.ts";', text);

export const BUGS = [
  {
    name: "flip the flag before the prefixes exist",
    invariant: 2,
    edits: [
      after(
        "packages/core/checkpoint/locations.ts",
        "const folder = layout.checkpoints(ports.root, job);",
        "job = await updateJob(ports, job, (decision) => change(decision, { locationsInitialized: true }));",
      ),
    ],
  },
  {
    name: "flip the flag on a savepoint",
    invariant: 2,
    edits: [{ file: "packages/core/checkpoint/trigger.ts", find: 'pending.kind === "checkpoint"', replace: "true" }],
  },
  {
    name: "skip an unreadable checkpoint",
    invariant: 3,
    edits: [before("packages/core/recovery/recover.ts", "const id = handles[index]?.id ?? 0;", "continue;")],
  },
  {
    name: "flag a bucket before the commit",
    invariant: 1,
    edits: [
      importing(COMPLETE, 'import { flagBuckets as flagEarly } from "../output/publish.ts";'),
      before(
        COMPLETE,
        "snapshot = { location,",
        'if (kind === "checkpoint") await flagEarly(ports.store, unseal(location, winner));',
      ),
    ],
  },
  {
    name: "drop a timed-out checkpoint's bucket",
    invariant: 1,
    edits: [
      before(
        "packages/core/checkpoint/abort.ts",
        "pending: job.pending.filter(",
        'expired: reason === "CHECKPOINT_EXPIRED" ? [...(job.expired ?? []), checkpoint.id] : job.expired,',
      ),
      after(
        COMPLETE,
        "const metadata = assemble(seen, acknowledged, ports.clock.now());",
        "for (const output of metadata.outputs) " +
          "output.buckets = output.buckets.filter((bucket) => !seen.expired?.includes(bucket.checkpoint));",
      ),
    ],
  },
  {
    name: "delete files on an unknown outcome",
    invariant: 4,
    edits: [
      importing(COMPLETE, 'import { deleteSnapshot as deleteUnsure } from "../snapshot/files.ts";'),
      before(
        COMPLETE,
        "let snapshot: Snapshot;",
        "const updateJob = (...given) => reallyUpdateJob(...given).catch(async (error) => " +
          "{ if (snapshot) await deleteUnsure(ports.store, snapshot); throw error; });",
      ),
      { file: COMPLETE, find: "import { updateJob }", replace: "import { updateJob as reallyUpdateJob }" },
    ],
  },
  {
    name: "accept a stale attempt",
    invariant: 6,
    edits: [
      {
        file: COMPLETE,
        find: "commitCheckpoint(decision,",
        replace:
          "commitCheckpoint(decision.job.attempt === seen.attempt || decision.job.retained.at(-1)?.id >= id ? decision : " +
          "{ ...decision, job: { ...decision.job, pending: [checkpoint, ...decision.job.pending] } },",
      },
    ],
  },
  {
    name: "reuse an id",
    invariant: 6,
    edits: [
      before(
        "packages/core/checkpoint/abort.ts",
        "pending: job.pending.filter(",
        "nextCheckpointId: job.nextCheckpointId - (checkpoint.id === job.nextCheckpointId - 1 ? 1 : 0),",
      ),
    ],
  },
  {
    name: "forget a deletion while compacting above older runs",
    // A row that comes back makes a result that is wrong, or one that was given before.
    invariant: [1, 7],
    step: COMPACTING_EVERY,
    edits: [{ file: "packages/runtime/state/compaction.ts", find: "isBottom && isGone", replace: "isGone" }],
  },
  {
    name: "delete a failed job's checkpoints as if it were cancelled",
    invariant: 3,
    edits: [{ file: "packages/core/job/lifecycle.ts", find: 'as === "CANCELED" &&', replace: 'as !== "FINISHED" &&' }],
  },
];
