import { parseDuration } from "../../core/config/duration.ts";
import { InvalidInput } from "../../core/errors.ts";
import { resolveLocation } from "../../core/storage/location.ts";
import type { JobNode } from "../../sdk/nodes.ts";
import { copyValue } from "../values.ts";
import type { Place, Step } from "./plan.ts";
import { requireFunctions, requireKnown, requireOneOf } from "./requirements.ts";
import { sourceStep } from "./source-step.ts";
import { describeState, layoutOf } from "./state-descriptor.ts";

const STATE_OPTIONS = ["uid", "init", "version", "migrate"];

export function stepOf(node: JobNode, place: Place): Step {
  const { id, input } = place;
  switch (node.kind) {
    case "source":
      return sourceStep(node, place);
    case "map":
    case "filter":
    case "flatMap":
      requireFunctions(node.kind, { "its argument": node.apply });
      requireOneOf(`onError of ${node.kind}`, node.onError, ["fail", "reject"]);
      return { ...node, id, input };
    case "window": {
      const { add, merge } = node.options;
      requireKnown("aggregate", node.options, [...STATE_OPTIONS, "add", "merge"]);
      const state = describeState(node, layoutOf(node.windows));
      requireFunctions(`aggregate "${state.uid}"`, node.windows.kind === "session" ? { add, merge } : { add });
      return { ...node, id, input, state, options: withFreshInit(node.options) };
    }
    case "process": {
      const { onEvent, ttl, ordered } = node.options;
      requireKnown("process", node.options, [...STATE_OPTIONS, "onEvent", "onTimer", "ordered", "ttl"]);
      const state = describeState(node, ordered ? "ordered process state" : "process state");
      requireFunctions(`process "${state.uid}"`, { onEvent });
      const ttlMs =
        ttl === undefined ? undefined : parseDuration(ttl, `the ttl of "${state.uid}"`, { refuseMonthLike: true });
      return { ...node, id, input, state, ttlMs, options: withFreshInit(node.options) };
    }
    case "sink":
      if (typeof node.sink?.path !== "string") throw new InvalidInput('.to() needs a sink, such as buckets("out").');
      if (!["function", "undefined"].includes(typeof node.sink.onCommit)) {
        throw new InvalidInput("onCommit of buckets is not a function. Give it one, which may be async.");
      }
      requireKnown("buckets", node.sink, ["path", "onCommit"]);
      return { ...node, id, input, output: resolveLocation(node.sink.path, place.base) };
  }
}

/** An `init` that hands out one object, or a shallow copy of one, would have all keys add to the same state. */
function withFreshInit<Options extends { readonly uid: string; init(): unknown }>(options: Options): Options {
  if (!shareAnObject(options.init(), options.init())) return options;
  const owner = `the state of operator "${options.uid}"`;
  return { ...options, init: () => copyValue(options.init(), owner) };
}

function shareAnObject(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  const partsOf = (value: object): unknown[] => (value instanceof Map ? [...value.values()] : Object.values(value));
  const others = partsOf(b);
  return a === b || partsOf(a).some((part, index) => shareAnObject(part, others[index]));
}
