import { InvalidInput } from "../errors.ts";
import { JOB_ID } from "../job/id.ts";
import { requireKnownFormat } from "../storage/format.ts";
import type { BucketRef } from "./layout.ts";

/** The last bucket that a reader has passed. Ids rise through a lineage, so this holds across upgrades. */
export interface Cursor extends BucketRef {
  readonly lineage: string;
}

export function formatCursor(cursor: Cursor): string {
  return `v1:${cursor.lineage}:${cursor.job}:${cursor.checkpoint}`;
}

export function parseCursor(text: string, what = "the cursor"): Cursor {
  const [version = "", lineage = "", job = "", checkpoint = "", ...rest] = String(text).trim().split(":");
  requireKnownFormat(what, Number(/^v(\d+)$/.exec(version)?.[1]));
  if (
    version !== "v1" ||
    !JOB_ID.test(lineage) ||
    !JOB_ID.test(job) ||
    !/^\d{1,10}$/.test(checkpoint) ||
    rest.length > 0
  ) {
    throw new InvalidInput(
      `${what} is ${JSON.stringify(String(text).slice(0, 100))}, which no bucket gave out. ` +
        "Pass the cursor of the last bucket that was handled, or none to read from the start.",
    );
  }
  return { lineage, job, checkpoint: Number(checkpoint) };
}
