import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "belayer-example-"));
process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

/** A path in a folder that goes when the demonstration ends. */
export function scratch(name: string): string {
  return path.join(folder, name);
}
