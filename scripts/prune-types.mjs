// tsc declares every file that the entries import. Only those that a public type leads to are for users.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const { exports } = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
const reached = new Set(Object.values(exports).map(({ types }) => path.join(root, types)));
for (const file of reached) {
  for (const [, imported] of fs.readFileSync(file, "utf8").matchAll(/"(\.[^"]*)\.ts"/g)) {
    reached.add(path.resolve(path.dirname(file), `${imported}.d.ts`));
  }
}

const folder = path.join(root, "dist", "types");
for (const name of fs.readdirSync(folder, { recursive: true })) {
  const file = path.join(folder, name);
  if (name.endsWith(".d.ts") && !reached.has(file)) fs.rmSync(file);
}
