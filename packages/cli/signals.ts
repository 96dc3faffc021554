import { exitNow } from "./terminal.ts";

const EXIT_CODES = { SIGINT: 130, SIGTERM: 143 } as const;
/** Under npm one Ctrl-C arrives twice: from the terminal, and passed on. */
const ECHO_MS = 100;

/** The first signal asks the command to wind up. The second exits at once. */
export function onInterrupt(windUp: () => void): void {
  let firstAt: number | undefined;
  for (const [signal, code] of Object.entries(EXIT_CODES)) {
    process.on(signal, () => {
      if (firstAt === undefined) {
        firstAt = performance.now();
        windUp();
      } else if (performance.now() - firstAt > ECHO_MS) exitNow(code);
    });
  }
}
