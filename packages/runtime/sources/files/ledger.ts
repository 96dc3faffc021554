import { mapConcurrently } from "../../../core/concurrency.ts";
import type { ObjectInfo, ObjectStore } from "../../../core/ports.ts";
import type { Memory, Split } from "../connector.ts";
import { Moves } from "./moves.ts";
import { type FilePosition, SETTLE_MS } from "./position.ts";
import type { FileVersion } from "./ranges.ts";

type Entry =
  | { readonly reading: string }
  | { readonly reading?: undefined; readonly position: FilePosition; readonly highestTime: number | undefined };

const WAITING = "waiting";
const STARTED = "started";
const ROOTS = "roots";
const CONCURRENT_COMPARISONS = 16;
const MAX_DUE_AT_ONCE = 1000;

function keyOf(location: string): string {
  return `file:${location}`;
}

/** What has been read of each file. It alone decides that a file is handed out, so no listing can repeat a record. */
export class Ledger {
  /** Files that were seen to change while they were being read. */
  readonly grown = new Set<string>();

  private constructor(
    private readonly memory: Memory,
    private readonly moves: Moves,
    /** Files whose last record may still be being written, with the time at which it is read as it stands. */
    private readonly waiting: Map<string, number>,
  ) {}

  static async load(memory: Memory, store: ObjectStore, root: string): Promise<Ledger> {
    const [waiting = [], roots = []] = (await memory.getAll([WAITING, ROOTS])) as [[string, number][]?, string[]?];
    const moves = new Moves(store, root, roots);
    if (roots[0] !== root) memory.set(ROOTS, moves.roots);
    return new Ledger(memory, moves, new Map(waiting));
  }

  get dueAt(): number | undefined {
    return this.waiting.size === 0 ? undefined : [...this.waiting.values()].reduce((a, b) => Math.min(a, b));
  }

  /** Whether any file was ever handed out. */
  async hasEntries(): Promise<boolean> {
    return (await this.memory.getAll([STARTED]))[0] !== undefined;
  }

  /** Adds to `splits` the files that are new or changed, and gives the version of each that is now accounted for. */
  async handOut(files: readonly ObjectInfo[], splits: Split<FilePosition>[]): Promise<FileVersion[]> {
    const own = await this.entriesOf(files.map((file) => file.location));
    const entries = await mapConcurrently(
      files,
      CONCURRENT_COMPARISONS,
      async (file, index) => own[index] ?? (await this.takeOver(file)),
    );
    if (entries.includes(undefined)) this.memory.set(STARTED, true);
    return files.map((file, index) => {
      const { location, version, sizeBytes, modifiedAt } = file;
      const entry = entries[index];
      if (entry?.reading !== undefined) {
        if (entry.reading !== version) this.grown.add(location);
        return { location, version: entry.reading };
      }
      if (entry?.position.version === version && entry.position.end !== "left-out") return file;
      // A changed file goes out with its old position, and its reader finds out whether it has only grown.
      const position = entry?.position ?? { size: sizeBytes, version, modifiedAt };
      const remainingBytes = Math.max(0, sizeBytes - (entry?.position.size ?? 0));
      splits.push({ id: location, position, remainingBytes, highestTime: entry?.highestTime });
      this.markReading(location, version);
      return file;
    });
  }

  /** Adds the files that have waited until `time` to `splits`. True if that was all of them. */
  async handOutDue(
    time: number,
    exists: (location: string) => Promise<boolean>,
    splits: Split<FilePosition>[],
  ): Promise<boolean> {
    const due = [...this.waiting].filter(([, dueAt]) => dueAt <= time).map(([location]) => location);
    const taken = due.slice(0, MAX_DUE_AT_ONCE);
    const entries = await this.entriesOf(taken);
    for (const [index, id] of taken.entries()) {
      const entry = entries[index];
      const present = await exists(id);
      this.waiting.delete(id);
      if (entry === undefined || entry.reading !== undefined || !present) continue;
      splits.push({ id, position: entry.position, remainingBytes: 0, highestTime: entry.highestTime });
      this.markReading(id, entry.position.version);
    }
    if (taken.length > 0) this.saveWaiting();
    return taken.length === due.length;
  }

  finished(splits: readonly Split<FilePosition>[]): void {
    let changed = false;
    for (const { id, position, highestTime } of splits) {
      this.grown.delete(id);
      this.memory.set(keyOf(id), { position, highestTime } satisfies Entry);
      if (position.end === "waiting") this.waiting.set(id, position.modifiedAt + SETTLE_MS);
      changed = position.end === "waiting" || this.waiting.delete(id) || changed;
    }
    if (changed) this.saveWaiting();
  }

  /** An unfinished split under the name that its file has now. `find` gives a file only if the source takes it in. */
  async follow(
    split: Split<FilePosition>,
    find: (location: string) => Promise<ObjectInfo | undefined>,
  ): Promise<Split<FilePosition>> {
    const id = this.moves.presentName(split.id);
    const file = id === undefined ? undefined : await find(id);
    if (!file || !(await this.moves.isSame(file, split.position))) return split;
    if ((await this.entriesOf([file.location]))[0] !== undefined) return split;
    this.memory.delete(keyOf(split.id));
    this.markReading(file.location, file.version);
    return { ...split, id: file.location };
  }

  /** The entry that a file had before it moved. It moves along, so that the file can also move back. */
  private async takeOver(file: ObjectInfo): Promise<Entry | undefined> {
    const names = this.moves.formerNames(file.location);
    for (const [index, old] of (await this.entriesOf(names)).entries()) {
      if (!old || old.reading !== undefined || !(await this.moves.isSame(file, old.position))) continue;
      const isRead = old.position.end === "ended" && old.position.size === file.sizeBytes;
      // With a version that no file has, it is handed out for the rest.
      const entry = { ...old, position: { ...old.position, version: isRead ? file.version : "" } };
      this.memory.delete(keyOf(names[index] as string));
      this.memory.set(keyOf(file.location), entry);
      return entry;
    }
    return undefined;
  }

  private markReading(location: string, version: string): void {
    this.memory.set(keyOf(location), { reading: version } satisfies Entry);
  }

  private saveWaiting(): void {
    this.memory.set(WAITING, [...this.waiting]);
  }

  private async entriesOf(locations: readonly string[]): Promise<(Entry | undefined)[]> {
    return locations.length === 0 ? [] : ((await this.memory.getAll(locations.map(keyOf))) as (Entry | undefined)[]);
  }
}
