import { InvalidInput } from "../../core/errors.ts";
import type { StateDescriptor } from "../../core/job/graph.ts";
import type { Json } from "../../core/json.ts";
import type { ProcessNode, WindowNode, WindowSpec } from "../../sdk/nodes.ts";
import { encodeValue } from "../values.ts";

/** Snapshots store this text, and a restore compares it, so it can never change. */
export function layoutOf(windows: WindowSpec): string {
  switch (windows.kind) {
    case "tumbling":
      return `tumbling windows of ${windows.sizeMs} ms`;
    case "sliding":
      return `sliding windows of ${windows.sizeMs} ms every ${windows.slideMs} ms`;
    case "session":
      return `sessions with a gap of ${windows.gapMs} ms`;
    case "calendar":
      return `calendar ${windows.unit}s in ${windows.timeZone}`;
  }
}

export function describeState({ kind, options }: WindowNode | ProcessNode, layout: string): StateDescriptor {
  const { uid, version = 1, migrate } = options;
  if (!uid) {
    throw new InvalidInput(`a ${kind} operator has no uid. Give it one: it is how the operator finds its state again.`);
  }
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
