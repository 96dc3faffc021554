import { expect, onTestFinished, test, vi } from "vitest";
import { onInterrupt } from "./signals.ts";
import { exitNow } from "./terminal.ts";

vi.mock("./terminal.ts", () => ({ exitNow: vi.fn() }));

test("the echo of one Ctrl-C does not count as a second", () => {
  const handlers = new Map();
  vi.spyOn(process, "on").mockImplementation((signal, handler) => handlers.set(signal, handler));
  const now = vi.spyOn(performance, "now");
  onTestFinished(() => void vi.restoreAllMocks());
  const windUp = vi.fn();
  onInterrupt(windUp);
  const interruptAt = (ms) => {
    now.mockReturnValue(ms);
    handlers.get("SIGINT")();
  };

  interruptAt(0);
  interruptAt(20);
  expect([windUp.mock.calls, exitNow.mock.calls]).toEqual([[[]], []]);
  interruptAt(500);
  expect([windUp.mock.calls, exitNow.mock.calls]).toEqual([[[]], [[130]]]);
});
