import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { visible } from "../words.ts";
import { Text } from "./text.tsx";

/** A page's title. It takes the focus that the link to the page has lost, so the keyboard goes on from here. */
export function Heading({ title }: { title: string }): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${visible(title)} · Belayer`;
    if (document.activeElement === document.body) heading.current?.focus();
  }, [title]);
  return (
    <h1 ref={heading} tabIndex={-1}>
      <Text>{title}</Text>
    </h1>
  );
}
