import * as z from "zod";
import { MAX_SHIP_FILES, SHIP_NAME } from "../job/submission.ts";
import { CHANNELS } from "../output/channels.ts";
import { count, epochMs, hexId, list, numeral, sha256Hex, snapshotPath } from "./fields.ts";

// The bodies of the routes under /belayer/. A request field that is not known is refused.

export const totals = z.object({ read: count, written: count, late: count, rejected: count });

export const failure = z.object({
  name: z.string(),
  message: z.string(),
  stack: z.string().optional().describe("the frames that lie in the job's own files, and the record at hand"),
  subtask: count.optional(),
  at: epochMs,
});

const submission = z
  .strictObject({
    runtime: sha256Hex,
    bundle: sha256Hex,
    config: sha256Hex,
    graph: sha256Hex,
    ship: z
      .array(
        z.strictObject({
          name: z.string().regex(SHIP_NAME, "must be a file's name"),
          blob: sha256Hex,
        }),
      )
      .max(MAX_SHIP_FILES)
      .readonly(),
  })
  .describe("the job's parts, each as the SHA-256 of a blob that is stored already");

export const submitRequest = z.strictObject({
  id: hexId.describe("the caller chooses it, so that a call with an unknown outcome can be repeated"),
  submission,
});

export const blobsRequest = z.strictObject({
  blobs: z
    .array(z.strictObject({ sha256: sha256Hex, sizeBytes: count }))
    .max(MAX_SHIP_FILES + 4)
    .readonly(),
});

export const missingBlobs = z.object({
  missing: list(
    z.object({
      sha256: sha256Hex,
      upload: z
        .object({ url: z.string(), headers: z.record(z.string(), z.string()) })
        .optional()
        .describe("for a blob that is too large for the API: PUT it here, unsigned, with these headers"),
    }),
  ),
});

export const shipChunk = z.object({ base64: z.string(), next: count.nullable().describe("the next offset") });

export const graph = z.object({
  name: z.string(),
  nodes: list(
    z.object({
      id: count.describe("its index"),
      inputs: list(count),
      kind: z.enum(["source", "map", "filter", "flatMap", "window", "process", "sink"]),
      label: z.string(),
      state: z.object({ uid: z.string(), layout: z.string(), version: count }).optional(),
      output: z.string().optional(),
      bounded: z.boolean().optional(),
    }),
  ),
});

export const jobConfig = z.object({
  config: z.record(z.string(), z.string()).describe("every key, as it is now"),
  params: z.record(z.string(), z.string()),
  base: z.string().describe("where the job's relative paths start"),
  ship: list(z.string()),
});

const snapshot = {
  id: count,
  kind: z.enum(["checkpoint", "savepoint"]),
  purpose: z.enum(["continue", "handover", "park", "suspend", "finish", "stop", "cancel"]),
  location: z.string(),
  triggeredAt: epochMs,
};
const ended = { ...snapshot, attempt: count, parallelism: count, endedAt: epochMs };

export const checkpointHistory = z.object({
  pending: list(z.object(snapshot)),
  history: list(
    z.discriminatedUnion("status", [
      z.object({
        ...ended,
        status: z.literal("COMPLETED"),
        totals,
        subtasks: list(
          z.object({
            ackedAt: epochMs,
            stateBytes: count,
            uploadedBytes: count,
            alignMs: z.number(),
            pauseMs: z.number(),
          }),
        ),
      }),
      z.object({ ...ended, status: z.literal("FAILED"), reason: z.string(), message: z.string() }),
    ]),
  ).describe("the last hundred, newest first"),
});

export const failures = z.object({ failures: list(failure.extend({ attempt: count })).describe("newest first") });

export const audit = z.object({
  entries: list(
    z.object({
      action: z.literal("discard"),
      at: epochMs,
      checkpoint: count,
      cause: z.string(),
      repeatedBuckets: count,
    }),
  ),
});

export const discardPlan = z.object({
  checkpoint: count,
  cause: z.string(),
  resumesFrom: count.nullable().describe("null: from the start of the input, with no state"),
  repeats: list(z.string()).describe("the flagged buckets whose records will be written again"),
});

export const logsQuery = z.object({
  after: numeral().optional().describe("the `next` of an earlier answer; without it, from the oldest line kept"),
  tail: numeral(1000).optional().describe("in place of `after`: start this many blobs before the end"),
});

export const logPage = z.object({
  lines: list(
    z.object({
      at: epochMs,
      attempt: count,
      subtask: count,
      level: z.enum(["debug", "info", "warn", "error"]),
      text: z.string(),
    }),
  ),
  next: count,
  more: z.boolean().describe("whether `next` has more at once"),
});

const folder = {
  sink: numeral().optional().describe("an index into the job's outputs; 0 by default"),
  channel: z.enum(CHANNELS).optional(),
};

export const bucketsQuery = z.object({
  ...folder,
  before: numeral().optional().describe("the `next` of an earlier answer"),
  limit: numeral(100).optional().describe("20 by default"),
});

export const bucketPage = z.object({
  buckets: list(
    z.object({
      checkpoint: count,
      location: z.string(),
      flagged: z.boolean(),
      parts: count,
      bytes: count,
      records: count.nullable().describe("null, like the next two, unless it is flagged"),
      committedAt: z.string().nullable(),
      watermark: epochMs.nullable(),
    }),
  ).describe("newest first"),
  next: count.nullable(),
});

export const previewQuery = z.object({ ...folder, limit: numeral(1000).optional().describe("50 by default") });

export const bucketPreview = z.object({
  flagged: z.boolean(),
  lines: list(z.string()).describe("each record as the JSON text that is stored; a very long one is cut short"),
  truncated: z.boolean(),
});

export const stateQuery = z.object({ key: z.string().max(4000), uid: z.string().optional() });

export const keyState = z.object({
  checkpoint: count.nullable().describe("null until the job has one"),
  operators: list(z.object({ uid: z.string(), state: z.string().describe("as `console.log` would show it") })),
});

export const upgradeRequest = z.strictObject({ submission, savepointDir: snapshotPath.optional() });

export const upgrade = z.object({
  from: hexId,
  to: hexId,
  state: z
    .enum(["stopping", "starting", "upgraded", "rolled-back", "abandoned"])
    .describe("`stopping` and `starting` go on when `advance` is called; the rest are ends"),
  snapshot: z.string().nullable().describe("what the new code starts from"),
  cause: z.string().nullable().describe("why it was rolled back or abandoned"),
  trialUntil: epochMs.nullable().describe("until then, or its first output, a failure brings the old code back"),
});
