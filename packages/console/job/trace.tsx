import type { JSX } from "preact";
import type { JobView } from "../../client/index.ts";
import { Block } from "../parts/text.tsx";

export function Trace({
  failure: { name, message, stack },
}: {
  failure: NonNullable<JobView["failure"]>;
}): JSX.Element {
  return <Block>{`${name}: ${message}${stack ? `\n${stack.replace(/^\s*/gm, "    ")}` : ""}`}</Block>;
}
