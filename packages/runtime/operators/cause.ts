import type { Provenance } from "../sources/connector.ts";

/** What came with a record from its source. It is valid only during the call that it is passed to. */
export interface Cause {
  /** Its event time, or 0 where the source has none. */
  readonly time: number;
  /** Its own split's watermark, by which alone it is judged late (invariant 7). */
  readonly watermark: number;
  /** The side outputs that have it already, if it was late for several operators. */
  lateIn: Set<unknown> | undefined;
  origin(): Provenance | undefined;
  /** The source's record as a line of JSON. */
  asRead(): string | undefined;
  /** As it stood in the input. */
  text(): string | undefined;
}

export type Push = (record: unknown, cause: Cause) => void;

/** The part of a cause that a later operator needs. Most records need none. */
export interface Detail {
  readonly watermark?: number;
  readonly asRead?: string;
  readonly origin?: Provenance;
}

/** A cause that outlives its batch, or one that a window or a timer made. */
export class KeptCause implements Cause {
  readonly watermark: number;
  lateIn: Set<unknown> | undefined = undefined;

  constructor(
    readonly time: number,
    readonly detail: Detail | null = null,
  ) {
    this.watermark = detail?.watermark ?? Number.NEGATIVE_INFINITY;
  }

  origin(): Provenance | undefined {
    return this.detail?.origin;
  }

  asRead(): string | undefined {
    return this.detail?.asRead;
  }

  text(): undefined {
    return undefined;
  }
}
