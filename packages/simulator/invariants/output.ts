import { toText } from "../../core/bytes.ts";
import type { JobRecord } from "../../core/job/record.ts";
import type { Manifest } from "../../core/output/manifest.ts";
import type { Call } from "../world/calls.ts";
import { linesOf } from "../world/output.ts";
import type { World } from "../world/world.ts";
import {
  committedBy,
  folderOf,
  isStoreWrite,
  locationOf,
  onRecordChange,
  type RecordChange,
  readStoredSnapshot,
} from "./stored.ts";
import { Violation } from "./violation.ts";

const IN_BUCKET = /^(.*)\/job=([0-9a-f]{32})\/checkpoint=(\d{10})\/([^/]+)$/;

/** Is given each line once, at the moment that its bucket is flagged. */
export type LineObserver = (folder: string, line: string) => void;

/** Holds the buckets of one lineage to the output contract. */
export class BucketWatch {
  /** The files of flagged buckets, as they were when the flag was written. */
  readonly #frozen = new Map<string, Uint8Array>();
  /** Committed, and not yet flagged. */
  readonly #owed = new Set<string>();
  readonly #lastFlagged = new Map<string, Manifest["previous"]>();

  constructor(
    private readonly world: World,
    private readonly onLine: LineObserver,
  ) {
    onRecordChange(world, (change) => this.#onChange(change));
    world.onLanded((call) => {
      if (isStoreWrite(call)) this.#onWrite(call);
      if (call.op === "store.delete") this.#onDelete(call);
    });
  }

  #isFlagged(bucket: string): boolean {
    return this.#frozen.has(`${bucket}/_SUCCESS`);
  }

  #onChange(change: RecordChange): void {
    const { id, activity, status } = change.after;
    const handle = committedBy(change);
    const snapshot = handle && readStoredSnapshot(this.world, locationOf(this.world, handle));
    for (const { location } of snapshot?.buckets ?? []) if (!this.#isFlagged(location)) this.#owed.add(location);
    const owed = activity.kind === "ended" && [...this.#owed].find((bucket) => bucket.includes(id));
    if (owed) throw new Violation(1, `the job became ${status} before ${owed}, which it committed, was flagged`);
  }

  #onWrite({ target }: Call): void {
    const [, folder, job, checkpoint, name] = IN_BUCKET.exec(target) ?? [];
    if (folder === undefined || job === undefined) return;
    const bucket = folderOf(target);
    if (this.#isFlagged(bucket)) {
      const was = this.#frozen.get(target);
      if (was && Buffer.compare(was, this.world.store.peek(target) as Uint8Array) === 0) return;
      throw new Violation(1, `${target} was written after its bucket was flagged`);
    }
    if (name !== "_SUCCESS") return;
    const { origin } = this.world.record(job) as JobRecord;
    if (!this.#owed.delete(bucket) && Number(checkpoint) > (origin?.handle.id ?? 0)) {
      throw new Violation(1, `${bucket} was flagged, and no committed checkpoint covers it`);
    }
    this.#onFlag(folder, bucket);
    this.#lastFlagged.set(folder, { job, checkpoint: Number(checkpoint) });
  }

  #onFlag(folder: string, bucket: string): void {
    const { store } = this.world;
    const stored = store.peek(`${bucket}/_manifest.json`);
    if (!stored) throw new Violation(1, `${bucket} was flagged before it had a manifest`);
    const { parts, previous, checkpoint } = JSON.parse(toText(stored)) as Manifest;
    const files = store.locationsUnder(bucket);
    if (files.length !== parts.length + 2 || parts.length === 0) {
      throw new Violation(1, `${bucket} holds ${files.length - 2} parts, and its manifest lists ${parts.length}`);
    }
    for (const file of files) this.#frozen.set(file, store.peek(file) as Uint8Array);
    for (const { name, records, bytes } of parts) {
      const part = store.peek(`${bucket}/${name}`);
      const lines = part ? linesOf(part) : [];
      if (part?.length !== bytes || lines.length !== records) {
        throw new Violation(1, `${bucket}/${name} is not what its manifest says`);
      }
      for (const line of lines) this.onLine(folder, line);
    }
    const last = this.#lastFlagged.get(folder);
    if (
      previous?.job !== last?.job ||
      previous?.checkpoint !== last?.checkpoint ||
      checkpoint <= (last?.checkpoint ?? 0)
    ) {
      const [named, flagged] = [previous, last].map((ref) => JSON.stringify(ref ?? null));
      throw new Violation(1, `${bucket} says that it follows ${named}, and the bucket flagged last is ${flagged}`);
    }
  }

  #onDelete(call: Call): void {
    for (const file of call.payload as readonly string[]) {
      const bucket = folderOf(file);
      if (this.#isFlagged(bucket) || this.#owed.has(bucket)) {
        throw new Violation(4, `${file} was deleted from a committed bucket`);
      }
    }
  }
}
