import { toText } from "../../core/bytes.ts";
import type { MemoryStore } from "../memory/store.ts";

// Reads an output as the layout's contract describes it, with none of the code that writes or reads it for real.

export interface StoredBucket {
  readonly location: string;
  readonly job: string;
  readonly checkpoint: number;
  readonly flagged: boolean;
  /** The lines of every part that lies in it, whether or not a manifest lists it. */
  readonly lines: string[];
}

const BUCKET_FILE = /^\/job=([0-9a-f]{32})\/checkpoint=(\d{10})\/([^/]+)$/;

/** By checkpoint id. `folder` is an output, or its `_late` or `_rejected`. */
export function bucketsIn(store: MemoryStore, folder: string): StoredBucket[] {
  const buckets = new Map<string, StoredBucket>();
  for (const file of store.locationsUnder(folder)) {
    const [, job, checkpoint, name] = BUCKET_FILE.exec(file.slice(folder.length)) ?? [];
    if (job === undefined || name === undefined) continue;
    const location = file.slice(0, -name.length - 1);
    const flagged = store.peek(`${location}/_SUCCESS`) !== undefined;
    const bucket = buckets.get(location) ?? { location, job, checkpoint: Number(checkpoint), flagged, lines: [] };
    buckets.set(location, bucket);
    if (!name.startsWith("part-")) continue;
    for (const line of linesOf(store.peek(file) as Uint8Array)) bucket.lines.push(line);
  }
  return [...buckets.values()].sort((a, b) => a.checkpoint - b.checkpoint);
}

export function linesOf(part: Uint8Array): string[] {
  const lines = toText(part).split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}
