import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { JobGraph, StateDescriptor } from "../../core/job/graph.ts";
import type { ProcessNode, SinkNode, StatelessNode, WindowNode } from "../../sdk/nodes.ts";
import type { FilesSpec, KinesisSpec } from "../sources/connector.ts";

/** A job's graph with its code, checked and ready to run. */
export interface Plan {
  readonly graph: JobGraph;
  /** By the id of their node in the graph. */
  readonly steps: readonly Step[];
  readonly warnings?: readonly string[];
}

export interface SourceStep {
  readonly kind: "source";
  readonly id: number;
  readonly state: StateDescriptor;
  readonly spec: FilesSpec | KinesisSpec;
  readonly bounded: boolean;
  readonly parse: ((line: string) => unknown) | undefined;
  readonly schema: StandardSchemaV1 | undefined;
  readonly eventTime: ((record: unknown) => unknown) | undefined;
  readonly latenessMs: number;
  readonly deliveryDelayMs: number;
  readonly idleMs: number | undefined;
  readonly maxFutureMs: number;
}

type Wired<Node> = Omit<Node, "input"> & { readonly id: number; readonly input: number };

export type StatelessStep = Wired<StatelessNode>;
export type WindowStep = Wired<WindowNode> & { readonly state: StateDescriptor };
export type ProcessStep = Wired<ProcessNode> & { readonly state: StateDescriptor; readonly ttlMs: number | undefined };
export type SinkStep = Wired<SinkNode> & { readonly output: string };
export type KeyedStep = WindowStep | ProcessStep;
export type Step = SourceStep | StatelessStep | KeyedStep | SinkStep;

export function isKeyed(step: Step): step is KeyedStep {
  return step.kind === "window" || step.kind === "process";
}

/** The steps that feed this one, from its input up to its source. */
export function upstreamOf(steps: readonly Step[], step: Step): Step[] {
  const input = step.kind === "source" ? undefined : steps[step.input];
  return input ? [input, ...upstreamOf(steps, input)] : [];
}

export function downstreamOf(steps: readonly Step[], step: Step): Step[] {
  return steps.filter((other) => upstreamOf(steps, other).includes(step));
}

export interface Place {
  readonly id: number;
  readonly input: number;
  /** How many sources come before it. */
  readonly sources: number;
  readonly base: string;
}
