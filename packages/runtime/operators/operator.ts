import { Unrecoverable } from "../../core/errors.ts";
import type { Key } from "../../sdk/stream.ts";
import type { Cause, Detail } from "./cause.ts";

/** The end-of-time watermark. */
export const END = Number.POSITIVE_INFINITY;

export interface KeyedOperator {
  /** How far its output's watermark stays behind its input's. */
  readonly lagMs: number;
  /** Some of its state is still in the store. Once false, it stays so. */
  readonly isCold: boolean;
  isLate(time: number, watermark: number): boolean;
  /** True if the state for this record is still in the store. It is there after `fetch`. */
  wants(key: Key, time: number, watermark: number): boolean;
  fetch(): Promise<void>;
  add(key: Key, record: unknown, cause: Cause, detail: Detail | null): void;
  /** The lowest watermark at which `advance` emits anything, or infinity. */
  nextDue(): number;
  /** `horizon` is the job's highest event time: so far, or at `END` of all. Returns the highest due time that it met. */
  advance(watermark: number, horizon: number): Promise<number>;
  readonly combining?: Combining | undefined;
}

/** Folds records into partial values where they are read, so that less crosses the exchange. */
export interface Combining {
  create(): Combiner;
  /** Takes in one piece of what another subtask's combiner held. */
  absorb(piece: unknown): Promise<void>;
}

export interface Combiner {
  /** True if that took a new entry. */
  add(key: Key, record: unknown, cause: Cause): boolean;
  pieces(): unknown[];
}

export function returnedNothing(callback: string, uid: string): Unrecoverable {
  return new Unrecoverable(`${callback} of operator "${uid}" returned nothing. It must return the next state.`);
}

/** A function that is not declared async can still hand on the promise of one that is. */
export function returnedPromise(callback: string, promise: Promise<unknown>): Unrecoverable {
  promise.catch(() => {});
  return new Unrecoverable(
    `the function of ${callback} returned a promise. Load what it needs in the job's function, which may be async.`,
  );
}
