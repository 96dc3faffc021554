import type { JSX } from "preact";
import type { JobProgress } from "../api.ts";
import { Block } from "../parts/text.tsx";

export function Trace({
  failure: { name, message, stack },
}: {
  failure: NonNullable<JobProgress["failure"]>;
}): JSX.Element {
  return <Block>{`${name}: ${message}${stack ? `\n${stack.replace(/^\s*/gm, "    ")}` : ""}`}</Block>;
}
