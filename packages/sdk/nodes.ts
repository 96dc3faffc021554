import type { JobContext } from "./job.ts";
import type { SinkOptions } from "./sinks.ts";
import type { FilesOptions, KinesisOptions } from "./sources.ts";
import type { AggregateOptions, Key, OperatorOptions, ProcessOptions } from "./stream.ts";

// What a job's calls build, and the runtime reads. A job is staged with the copy of this package that it was
// submitted with, so these shapes are a stored format: they are plain data, and carry a version.

/** Registered, as the job's copy of this package is not the runtime's. */
export const NODE = Symbol.for("belayer.node");

export interface JobDefinition {
  readonly format: number;
  readonly name: string;
  /** Gives one pipeline or a list of them, each with its sink's node under `NODE`. */
  readonly build: (context: JobContext) => unknown;
}

export type WindowSpec =
  | { readonly kind: "tumbling"; readonly sizeMs: number }
  | { readonly kind: "sliding"; readonly sizeMs: number; readonly slideMs: number }
  | { readonly kind: "session"; readonly gapMs: number }
  | { readonly kind: "calendar"; readonly unit: "day" | "week" | "month"; readonly timeZone: string };

export interface SinkSpec extends SinkOptions<unknown> {
  readonly path: string;
}

/** Every sink that `.to()` has put behind a source is noted on it, so that one which the job forgets can be told. */
export const SINKS = Symbol.for("belayer.sinks");

export function sourceOf(node: JobNode): SourceNode & { [SINKS]?: Set<string> } {
  return node.kind === "source" ? node : sourceOf(node.input);
}

export type SourceNode =
  | { readonly kind: "source"; readonly type: "files"; readonly path: string; readonly options: FilesOptions<unknown> }
  | {
      readonly kind: "source";
      readonly type: "kinesis";
      readonly stream: string;
      readonly options: KinesisOptions<unknown>;
    };

export interface StatelessNode extends OperatorOptions {
  readonly kind: "map" | "filter" | "flatMap";
  readonly input: JobNode;
  readonly apply: (record: unknown) => unknown;
}

export interface KeySelector extends OperatorOptions {
  readonly select: (record: unknown) => Key;
}

export interface WindowNode {
  readonly kind: "window";
  readonly input: JobNode;
  readonly key: KeySelector;
  readonly windows: WindowSpec;
  readonly options: AggregateOptions<unknown, unknown>;
}

export interface ProcessNode {
  readonly kind: "process";
  readonly input: JobNode;
  readonly key: KeySelector;
  readonly options: ProcessOptions<Key, unknown, unknown, unknown>;
}

export interface SinkNode {
  readonly kind: "sink";
  readonly input: JobNode;
  readonly sink: SinkSpec;
}

export type JobNode = SourceNode | StatelessNode | WindowNode | ProcessNode | SinkNode;
