import { PortError } from "../../../core/errors.ts";
import type { ObjectInfo, ObjectStore } from "../../../core/ports.ts";
import { crc32 } from "../../../core/storage/checksum.ts";
import { below, child, isS3, parentOf } from "../../../core/storage/location.ts";
import { type FilePosition, TAIL_BYTES } from "./position.ts";
import type { Selection } from "./selection.ts";

const ROOTS_KEPT = 16;

/**
 * Knows a file again after its folder was moved or copied, which would otherwise have all of it counted twice. It is
 * the same file if it has the same name below a root that the source had before, and the same bytes just before the
 * point to which that one was read. To compare more would take as long as reading it all again.
 */
export class Moves {
  private readonly ownRoots: readonly string[];
  /** Newest first. */
  private readonly formerRoots: readonly string[];

  constructor(
    private readonly store: ObjectStore,
    { is, root }: Selection,
    storedRoots: readonly string[],
  ) {
    this.ownRoots = is === "file" ? [root, parentOf(root)] : [root];
    this.formerRoots = storedRoots.filter((each) => !this.ownRoots.includes(each)).slice(0, ROOTS_KEPT);
  }

  /** What the next attempt is to be given as `storedRoots`. */
  get roots(): string[] {
    return [...this.ownRoots, ...this.formerRoots];
  }

  formerNames(location: string): string[] {
    return renamed(location, this.ownRoots, this.formerRoots);
  }

  presentNames(location: string): string[] {
    return renamed(location, this.formerRoots, this.ownRoots);
  }

  /** One root may lie within another, and a file that is still under ours has not moved. */
  async hasLeft(former: string): Promise<boolean> {
    const [root = ""] = this.ownRoots;
    return below(root, former) === undefined || !(await this.store.head(former));
  }

  /** The position in `file` that goes on from what was read of another. Undefined if it is not the same file. */
  async carryOver(read: FilePosition, file: ObjectInfo): Promise<FilePosition | undefined> {
    if (!read.seen || !read.next?.offset) return undefined;
    const [length, , tail] = read.seen;
    if (file.sizeBytes < length || (await this.tailOf(file.location, length)) !== tail) return undefined;
    const { sizeBytes: size, version, modifiedAt } = file;
    return { ...read, size, version, modifiedAt, end: read.end === "ended" && read.size === size ? "ended" : "partly" };
  }

  /** How `file` compares with the one that it may be a copy of, in the last bytes that both have. */
  async compare(former: string, file: ObjectInfo): Promise<"gone" | "different" | "a start of it" | "all of it"> {
    const old = await this.store.head(former).catch((error: unknown) => {
      // A deployment cannot reach the disk that its job has come from.
      if (error instanceof PortError && !isS3(former) && isS3(file.location)) return undefined;
      throw error;
    });
    if (!old) return "gone";
    const length = Math.min(old.sizeBytes, file.sizeBytes);
    const [theirs, ours] = await Promise.all([former, file.location].map((each) => this.tailOf(each, length)));
    if (theirs !== ours || (length === 0 && file.sizeBytes > 0)) return "different";
    return file.sizeBytes < old.sizeBytes ? "a start of it" : "all of it";
  }

  private async tailOf(location: string, end: number): Promise<number | undefined> {
    const offset = Math.max(0, end - TAIL_BYTES);
    const bytes = await this.store.get(location, { offset, length: end - offset });
    return bytes && crc32(bytes);
  }
}

/** A root may be a file itself. */
function renamed(location: string, from: readonly string[], to: readonly string[]): string[] {
  return from.flatMap((root) => {
    if (location === root) return to;
    const name = below(root, location);
    return name === undefined ? [] : to.map((other) => child(other, name));
  });
}
