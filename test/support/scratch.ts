import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll } from "vitest";

/** Call it at the top of a test file. The result makes empty folders, which are removed when the file ends. */
export function scratchFolders(): () => string {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "belayer-")));
  afterAll(() => fs.rmSync(root, { recursive: true, force: true }));
  return () => fs.mkdtempSync(path.join(root, "test-"));
}
