import type { ObjectInfo, ObjectStore } from "../../../core/ports.ts";
import { below, child } from "../../../core/storage/location.ts";
import { FileChanged, InputFile } from "./input-file.ts";
import type { FilePosition } from "./position.ts";

const ROOTS_KEPT = 8;

/**
 * Knows a file again after its folder was moved or copied, which would otherwise have all of it counted twice. It is
 * the same file if it has the same name below a root that the source had before, and begins with what was read there.
 */
export class Moves {
  /** Newest first. */
  private readonly formerRoots: readonly string[];

  constructor(
    private readonly store: ObjectStore,
    private readonly root: string,
    storedRoots: readonly string[],
  ) {
    this.formerRoots = storedRoots.filter((each) => each !== root).slice(0, ROOTS_KEPT);
  }

  /** What the next attempt is to be given as `storedRoots`. */
  get roots(): string[] {
    return [this.root, ...this.formerRoots];
  }

  formerNames(location: string): string[] {
    return this.formerRoots.flatMap((former) => moved(location, this.root, former) ?? []).filter(this.isOutside);
  }

  presentName(location: string): string | undefined {
    if (!this.isOutside(location)) return undefined;
    return this.formerRoots.map((former) => moved(location, former, this.root)).find((name) => name !== undefined);
  }

  async isSame({ location }: ObjectInfo, read: FilePosition): Promise<boolean> {
    try {
      await InputFile.open(this.store, location, read);
      return true;
    } catch (error) {
      if (error instanceof FileChanged) return false;
      throw error;
    }
  }

  /** One root may lie within another, and what is still under ours has not moved. */
  private readonly isOutside = (location: string): boolean => moved(location, this.root, this.root) === undefined;
}

/** A root may be a file itself. */
function moved(location: string, from: string, to: string): string | undefined {
  if (location === from) return to;
  const name = below(from, location);
  return name === undefined ? undefined : child(to, name);
}
