import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { build } from "esbuild";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A run takes milliseconds. One that takes this long spins where virtual time cannot see it. */
const HANG_MS = 120_000;

const scratch = mkdtempSync(path.join(tmpdir(), "belayer-simulation-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
let bundles = 0;

/** Bundles the simulator with the source as it is now. Each edit replaces text that must stand once in its file. */
export async function bundle(edits = []) {
  const outfile = path.join(scratch, `worker-${bundles++}.mjs`);
  const unapplied = new Set(edits);
  const patch = ({ path: file }) => {
    const own = edits.filter((edit) => path.join(ROOT, edit.file) === file);
    if (own.length === 0) return undefined;
    let contents = readFileSync(file, "utf8");
    for (const edit of own) {
      const pieces = contents.split(edit.find);
      if (pieces.length === 2) unapplied.delete(edit);
      contents = pieces.join(edit.replace);
    }
    return { contents, loader: "ts" };
  };
  await build({
    entryPoints: [path.join(ROOT, "packages/simulator/random/worker.ts")],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20",
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    plugins: [{ name: "edits", setup: (plugin) => plugin.onLoad({ filter: /\.ts$/ }, patch) }],
  });
  for (const { file, find } of unapplied) {
    throw new Error(`${file} no longer holds this exactly once, so update scripts/simulation/bugs.mjs:\n${find}`);
  }
  return outfile;
}

/** Hands `orders` to the workers until they run out, or until `onOutcome` returns true. */
export async function runOrders(file, orders, workers, onOutcome) {
  const queue = orders[Symbol.iterator]();
  let stopped = false;
  const lane = async () => {
    const worker = new Worker(file, { resourceLimits: { maxYoungGenerationSizeMb: 48 } });
    try {
      for (let next = queue.next(); !next.done && !stopped; next = queue.next()) {
        const order = next.value;
        worker.postMessage(order);
        const [outcome] = await once(worker, "message", { signal: AbortSignal.timeout(HANG_MS) }).catch((cause) => {
          throw new Error(`${order.kind} ${order.number ?? ""} killed or hung its worker`, { cause });
        });
        if (onOutcome(outcome, order)) stopped = true;
      }
    } finally {
      await worker.terminate();
    }
  };
  await Promise.all(Array.from({ length: workers }, lane));
}

export function* numbered(kind, from, count, step = 1) {
  for (let index = 0; index < count; index++) yield { kind, number: from + index * step };
}
