import type { JSX } from "preact";
import { Code, Text } from "../parts/text.tsx";
import type { Operation } from "./operation.ts";

export function OutcomeLine({ outcome }: { outcome: Operation["outcome"] }): JSX.Element {
  return (
    <p class={`outcome ${outcome?.tone ?? "none"}`} role="status">
      {outcome && <Text>{outcome.text}</Text>} {outcome?.path && <Code>{outcome.path}</Code>}
    </p>
  );
}
