import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { fenceOffAws } from "./aws-fence.ts";

/** Vitest's global set-up: tests drive dist/cli.js, and hosts start their threads from dist/. */
export function setup(): Promise<() => void> {
  execFileSync(process.execPath, [fileURLToPath(new URL("../../scripts/build.mjs", import.meta.url))], {
    stdio: "inherit",
  });
  return fenceOffAws();
}
