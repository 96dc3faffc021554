import { parseDuration } from "../../core/config/duration.ts";
import { InvalidInput, messageOf } from "../../core/errors.ts";
import { toEventTime } from "../../core/time.ts";
import type { SourceNode } from "../../sdk/nodes.ts";
import type { Place, SourceStep } from "./plan.ts";

export function sourceStep(node: SourceNode, { id, sources, base }: Place): SourceStep {
  const { options } = node;
  const isFiles = node.type === "files";
  if (options.parse && (options.format ?? "lines") !== "lines") {
    throw new InvalidInput(
      `parse takes lines, but format is "${options.format}". Leave format out, or use schema or map.`,
    );
  }
  const format = options.parse ? "lines" : options.format;
  const ms = (name: "lateness" | "deliveryDelay" | "idle" | "maxFuture", fallback: string): number =>
    parseDuration(options[name] ?? fallback, name, { refuseMonthLike: true });

  const spec: SourceStep["spec"] = isFiles
    ? {
        kind: "files",
        path: node.path,
        base,
        format,
        watch: node.options.watch ?? false,
        since: node.options.since === undefined ? undefined : timeOf("since", node.options.since),
      }
    : { kind: "kinesis", stream: node.stream, format, start: startOf(node.options.start) };
  const bounded = spec.kind === "files" && !spec.watch;
  const maxFutureMs = ms("maxFuture", "1 d");
  return {
    kind: "source",
    id,
    state: {
      uid: options.uid ?? `source-${sources}`,
      layout: `positions in ${node.type}`,
      version: 1,
      migrates: false,
      shape: null,
      input: spec.kind === "files" ? spec.path : spec.stream,
    },
    spec,
    bounded,
    parse: options.parse,
    schema: options.schema,
    eventTime: options.eventTime,
    latenessMs: ms("lateness", "0"),
    deliveryDelayMs: ms("deliveryDelay", isFiles ? "5 min" : "10 s"),
    idleMs: options.idle === undefined ? undefined : ms("idle", "0"),
    maxFutureMs: bounded ? Number.POSITIVE_INFINITY : maxFutureMs,
  };
}

function startOf(start: unknown = "earliest"): "earliest" | "latest" | number {
  return start === "earliest" || start === "latest" ? start : timeOf("start", start);
}

function timeOf(option: string, value: unknown): number {
  try {
    return toEventTime(value);
  } catch (error) {
    throw new InvalidInput(`${option} is not a time: ${messageOf(error)}`);
  }
}
