import type { Json } from "../../core/json.ts";
import type { Clock } from "../../core/ports.ts";
import type { StateTable } from "../state/table.ts";
import type { Connector, Enumerator, Memory, Split } from "./connector.ts";

/** What subtask 0 tells the others of a source in a round. */
export interface Deal {
  /** By subtask. */
  readonly splits: readonly (readonly Split[])[];
  /** Nothing that is known to exist is left to deal. */
  readonly complete: boolean;
  /** See `Discovery`. */
  readonly grown: readonly string[];
}

/** How long discovery goes on before the other work gets a turn. */
const DISCOVERY_SLICE_MS = 1000;
/** What opening a split costs, as if it were that much input. It also spreads splits of unknown size. */
const SPLIT_WEIGHT_BYTES = 64 << 10;

/** Subtask 0's part in a source: it alone lists the input, so all agree on what there is and who reads it. */
export class Dealer {
  readonly enumerator: Enumerator;
  /** When the latest discovery began. */
  checkedAt = Number.NEGATIVE_INFINITY;
  private complete = false;
  private grown: readonly string[] = [];
  private undealt: Split[] = [];
  private dealtIncomplete = true;
  /** A round that deals splits cannot move the watermark, so the next one must deal none. */
  private holdingBack = false;
  private loads: number[];
  private lastDealtTo = -1;

  constructor(
    private readonly clock: Clock,
    connector: Connector,
    table: StateTable<Json>,
    parallelism: number,
  ) {
    this.enumerator = connector.enumerator(memoryOf(table));
    this.loads = new Array(parallelism).fill(0);
  }

  get hasNews(): boolean {
    return this.undealt.length > 0 || (this.complete && this.dealtIncomplete);
  }

  async takeBack(stored: readonly Split[]): Promise<void> {
    const splits = (await this.enumerator.resume?.(stored)) ?? stored;
    this.undealt = splits.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** Looks for splits unless it has done so within `periodMs`. Returns how much news it found, or undefined if it did not look. */
  async discover(periodMs: number): Promise<number | undefined> {
    const startedAt = this.clock.now();
    if (this.complete && (this.holdingBack || startedAt - this.checkedAt < periodMs)) return undefined;
    let found = 0;
    do {
      const { splits, complete, revised, grown = [] } = await this.enumerator.discover();
      for (const split of splits) this.undealt.push(split);
      found += splits.length + (revised ? 1 : 0);
      this.complete = complete;
      this.grown = grown;
    } while (!this.complete && this.clock.now() - startedAt < DISCOVERY_SLICE_MS);
    this.checkedAt = startedAt;
    return found;
  }

  /** Each split, in order, goes to the subtask that has least to do. */
  deal(): Deal {
    const { loads, complete, grown } = this;
    const splits = loads.map((): Split[] => []);
    for (const split of this.undealt) {
      // Equals take turns, or subtask 0 would get every file that arrives alone.
      const least = Math.min(...loads);
      const after = loads.indexOf(least, this.lastDealtTo + 1);
      const subtask = after >= 0 ? after : loads.indexOf(least);
      this.lastDealtTo = subtask;
      splits[subtask]?.push(split);
      (loads[subtask] as number) += split.remainingBytes + SPLIT_WEIGHT_BYTES;
    }
    this.holdingBack = this.undealt.length > 0;
    this.dealtIncomplete = !complete;
    this.undealt = [];
    return { splits, complete, grown };
  }

  /** `mayRelease`: a finished split can make others readable, as a shard does its children, or its own rest. */
  async hear(
    finished: readonly Split[],
    held: readonly { splits: number; bytes: number }[],
    mayRelease: boolean,
  ): Promise<void> {
    if (!this.holdingBack) this.loads = held.map(({ splits, bytes }) => bytes + splits * SPLIT_WEIGHT_BYTES);
    if (finished.length === 0) return;
    await this.enumerator.finished(finished);
    if (!mayRelease) return;
    this.complete = false;
    this.dealtIncomplete = true;
  }
}

function memoryOf(table: StateTable<Json>): Memory {
  const fetch = async (keys: readonly string[]): Promise<(Json | undefined)[]> => {
    for (const key of keys) table.wants(key);
    await table.fetch();
    return keys.map((key) => table.get(key));
  };
  let turn: Promise<unknown> = Promise.resolve();
  return {
    // A table fetches for one caller at a time: two at once would each insert its rows.
    getAll(keys): Promise<(Json | undefined)[]> {
      const values = turn.then(() => fetch(keys));
      turn = values.catch(() => {});
      return values;
    },
    set: (key, value) => table.set(key, value),
    delete: (key) => table.delete(key),
  };
}
