import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

/** The demonstrations run from the checkout's root. */
export const CLI = "dist/cli.js";

const PATIENCE_MS = 45_000;
const LOOK_MS = 20;

const children = new Set<ChildProcess>();

// Ahead of whatever removes the files that they write.
process.prependListener("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
process.stdout.on("error", () => process.exit(1));

interface Waiting {
  readonly lookMs?: number;
  readonly patienceMs?: number;
}

export interface Running {
  readonly stdout: string;
  readonly stderr: string;
  /** Waits for its end, and throws unless that is a success. */
  succeed(): Promise<Running>;
  /** `kill -9`. */
  kill(): Promise<unknown>;
  /** Throws if it ends, or too long passes, before the condition holds. */
  until(what: string, holds: () => boolean | Promise<boolean>, waiting?: Waiting): Promise<void>;
}

export function node(args: readonly string[], env: NodeJS.ProcessEnv = {}): Running {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  children.add(child);
  const closed = new Promise((resolve) => child.on("close", resolve)).finally(() => children.delete(child));
  const running = {
    stdout: "",
    stderr: "",
    async succeed(): Promise<Running> {
      const code = await closed;
      if (code !== 0) throw new Error(`node ${args.join(" ")} exited ${code}:\n${running.stderr}`);
      return running;
    },
    kill(): Promise<unknown> {
      child.kill("SIGKILL");
      return closed;
    },
    async until(what: string, holds: () => boolean | Promise<boolean>, waiting: Waiting = {}): Promise<void> {
      const { lookMs = LOOK_MS, patienceMs = PATIENCE_MS } = waiting;
      for (const deadline = Date.now() + patienceMs; ; await sleep(lookMs)) {
        const isLastLook = !children.has(child) || Date.now() > deadline;
        if (await holds()) return;
        if (isLastLook) throw new Error(`Gave up waiting for ${what}.\n${running.stderr}`);
      }
    },
  };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => (running[stream] += text));
  }
  return running;
}
