import { formatDuration } from "../../core/config/duration.ts";
import type { GraphNode } from "../../core/job/graph.ts";
import type { Step } from "./plan.ts";

function labelOf(step: Step): string {
  switch (step.kind) {
    case "source":
      return step.spec.kind === "files" ? `files ${step.spec.path}` : `kinesis ${step.spec.stream}`;
    case "window":
      return `${step.state.uid}: ${step.state.layout.replace(/(\d+) ms/g, (_, ms: string) => formatDuration(Number(ms)))}`;
    case "process":
      return `${step.state.uid}: process`;
    case "sink":
      return `buckets ${step.output}`;
    default:
      return step.kind;
  }
}

export function graphNodeOf(step: Step): GraphNode {
  return {
    id: step.id,
    inputs: step.kind === "source" ? [] : [step.input],
    kind: step.kind,
    label: labelOf(step),
    ...("state" in step && { state: step.state }),
    ...(step.kind === "sink" && { output: step.output }),
    ...(step.kind === "sink" && step.sink.onCommit && { onCommit: true }),
    ...(step.kind === "source" && { bounded: step.bounded }),
  };
}
