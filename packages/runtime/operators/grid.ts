import { calendarBounds } from "../../sdk/calendar.ts";
import type { WindowSpec } from "../../sdk/nodes.ts";

/** Windows whose bounds do not depend on the records. */
export interface Grid {
  /** The start of the last window that holds this time. */
  lastStart(time: number): number;
  endOf(start: number): number;
  /** From one window's start back to that of the one before, if they overlap. Otherwise infinity. */
  readonly slideMs: number;
}

export type AlignedWindows = Exclude<WindowSpec, { kind: "session" }>;

export function gridOf(windows: AlignedWindows): Grid {
  if (windows.kind === "calendar") {
    const bounds = calendarBounds(windows.unit, windows.timeZone);
    return {
      lastStart: (time) => bounds(time).start,
      endOf: (start) => bounds(start).end,
      slideMs: Number.POSITIVE_INFINITY,
    };
  }
  const { sizeMs } = windows;
  const stepMs = windows.kind === "sliding" ? windows.slideMs : sizeMs;
  return {
    lastStart: (time) => Math.floor(time / stepMs) * stepMs + 0,
    endOf: (start) => start + sizeMs,
    slideMs: stepMs < sizeMs ? stepMs : Number.POSITIVE_INFINITY,
  };
}
