import { InvalidInput } from "../../core/errors.ts";
import type { StateDescriptor } from "../../core/job/graph.ts";
import type { Json } from "../../core/json.ts";
import type { ProcessNode, WindowNode } from "../../sdk/nodes.ts";
import type { Windows } from "../../sdk/windows.ts";
import { encodeValue } from "../values.ts";
import { requireFunctions, requireOneOf } from "./requirements.ts";

export function layoutOf(windows: Windows): string {
  switch (windows?.kind) {
    case "tumbling":
      return `tumbling windows of ${windows.sizeMs} ms`;
    case "sliding":
      return `sliding windows of ${windows.sizeMs} ms every ${windows.slideMs} ms`;
    case "session":
      return `sessions with a gap of ${windows.gapMs} ms`;
    case "calendar":
      return `calendar ${windows.unit}s in ${windows.timeZone}`;
    default:
      throw new InvalidInput('.window() needs windows, such as tumbling("1 min").');
  }
}

export function describeState({ kind, key, options }: WindowNode | ProcessNode, layout: string): StateDescriptor {
  const { uid, init, version = 1, migrate } = options;
  if (typeof uid !== "string" || uid === "") {
    throw new InvalidInput(`a ${kind} operator has no uid. Give it one: it is how the operator finds its state again.`);
  }
  requireFunctions(`operator "${uid}"`, { init, "the argument of keyBy": key.select });
  requireOneOf("onError of keyBy", key.onError, ["fail", "reject"]);
  if (!Number.isInteger(version) || version < 0)
    throw new InvalidInput(`the version of "${uid}" must be a whole number.`);
  const initial = options.init();
  encodeValue(initial, `the state of operator "${uid}"`);
  return { uid, layout, version, migrates: migrate !== undefined, shape: shapeOf(initial) };
}

function shapeOf(value: unknown): Json {
  if (value === null || value === undefined) return null;
  if (typeof value !== "object") return typeof value;
  const type = (value.constructor as { name?: string } | undefined)?.name;
  if (Object.getPrototypeOf(value) !== Object.prototype) return type ?? "dictionary";
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, shapeOf(field)]));
}
