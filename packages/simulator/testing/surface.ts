// The types of `belayer/testing`. This file imports nothing, so that no type of the engine becomes public through it.

/** An array for a job with one source. Otherwise an array for each, under its `uid`, its path or its path's param. */
export type Records = readonly unknown[] | Readonly<Record<string, readonly unknown[]>>;

export interface RunJobOptions {
  /** As `--param` gives them. One that only names an input or an output may be left out. */
  readonly params?: Readonly<Record<string, string>> | undefined;
  /** Paths, as `--ship` takes them. */
  readonly ship?: readonly string[] | undefined;
}

export interface CrashTestOptions extends RunJobOptions {
  /** How many runs, or the seeds to run. Default 10. */
  readonly seeds?: number | readonly number[] | undefined;
}

/** What a sink has committed, as a reader gets it: a `Date` has become an ISO string. */
export interface SinkOutput<T = unknown> {
  readonly results: T[];
  readonly late: unknown[];
  readonly rejected: { readonly reason: string; readonly text: string }[];
}

/** `results`, `late` and `rejected` are the first sink's. */
export interface JobOutput<T = unknown> extends SinkOutput<T> {
  /** In the order in which the job returns them. */
  readonly sinks: SinkOutput[];
}

export interface CrashTestSummary {
  /** One for each seed. */
  readonly runs: number;
  /** How many tasks were killed, in all runs together. */
  readonly crashes: number;
  /** How often the parallelism was changed, in all runs together. */
  readonly rescales: number;
  /** Differences that rest on an order which Belayer does not promise. They fail nothing. */
  readonly notes: readonly string[];
}
