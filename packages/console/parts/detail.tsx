import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

/** The one of several rows that is chosen. On a narrow screen it lies below them, and so comes into view. */
export function Detail({ chosen, children }: { chosen: number | undefined; children: ComponentChildren }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const below = (box.current?.getBoundingClientRect().top ?? 0) > innerHeight;
    if (chosen !== undefined && below) box.current?.scrollIntoView();
  }, [chosen]);
  return (
    <div class="detail" ref={box}>
      {children}
    </div>
  );
}
