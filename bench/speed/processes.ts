import { spawn } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export interface Usage {
  readonly wallMs: number;
  readonly peakBytes: number;
}

export interface Started {
  readonly ended: Promise<Usage>;
  /** A power cut for the process and its children. */
  kill(): Promise<void>;
}

const running = new Set<Started>();

/** Peak memory is the kernel's own high-water mark, read while the process lives, so this needs Linux. */
export function start(command: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): Started {
  const startedAt = performance.now();
  const child = spawn(command, args, {
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
    // Node parses all of such certificates as it starts, and nothing here uses the network.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env },
  });
  let stderr = "";
  let peakBytes = 0;
  let killed = false;
  child.stderr.on("data", (text: Buffer) => {
    stderr = `${stderr}${text}`.slice(-4000);
  });
  const sampler = setInterval(() => {
    peakBytes = Math.max(peakBytes, highWaterBytes(child.pid));
  }, 50);
  const ended = new Promise<Usage>((resolve, reject) => {
    child.on("error", reject).on("exit", (code) => {
      if (code === 0 || killed) resolve({ wallMs: performance.now() - startedAt, peakBytes });
      else reject(new Error(`${command} ${args.join(" ")} exited ${code}:\n${stderr}`));
    });
  }).finally(() => {
    clearInterval(sampler);
    running.delete(started);
  });
  const started: Started = {
    ended,
    async kill(): Promise<void> {
      killed = true;
      if (running.has(started) && child.pid) process.kill(-child.pid, "SIGKILL");
      await ended;
    },
  };
  running.add(started);
  return started;
}

export async function killAll(): Promise<void> {
  await Promise.all([...running].map((started) => started.kill()));
}

function highWaterBytes(pid: number | undefined): number {
  try {
    return 1024 * Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

export async function until<T>(what: string, look: () => T | Promise<T>, everyMs = 10): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 180_000; Date.now() < deadline; await sleep(everyMs)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}
