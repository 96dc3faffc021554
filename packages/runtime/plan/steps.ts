import { parseDuration } from "../../core/config/duration.ts";
import { resolveLocation } from "../../core/storage/location.ts";
import type { JobNode } from "../../sdk/nodes.ts";
import { copyValue } from "../values.ts";
import type { Place, Step } from "./plan.ts";
import { sourceStep } from "./source-step.ts";
import { describeState, layoutOf } from "./state-descriptor.ts";

export function stepOf(node: JobNode, place: Place): Step {
  const { id, input } = place;
  switch (node.kind) {
    case "source":
      return sourceStep(node, place);
    case "map":
    case "filter":
    case "flatMap":
      return { ...node, id, input };
    case "window": {
      const state = describeState(node, layoutOf(node.windows));
      return { ...node, id, input, state, options: withFreshInit(node.options) };
    }
    case "process": {
      const { ttl, ordered } = node.options;
      const state = describeState(node, ordered ? "ordered process state" : "process state");
      const ttlMs =
        ttl === undefined ? undefined : parseDuration(ttl, `the ttl of "${state.uid}"`, { refuseMonthLike: true });
      return { ...node, id, input, state, ttlMs, options: withFreshInit(node.options) };
    }
    case "sink":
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
