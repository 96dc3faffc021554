import type { JSX } from "preact";

/** A part of a whole, as a bar and a percentage. */
export function Share({ part, whole }: { part: number; whole: number }): JSX.Element | null {
  if (whole === 0) return null;
  const percent = (100 * part) / whole;
  return (
    <span class="share">
      <span class="track">
        <span style={{ width: `${percent}%` }} />
      </span>
      <span>{Math.round(percent)}%</span>
    </span>
  );
}
