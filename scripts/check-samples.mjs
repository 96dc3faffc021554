// Type-checks code as a user would have it, under `strict` and against the package's built types: every `ts` sample of
// the manual, and the files of each folder that is named on the command line.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const scratch = path.join(root, ".cache", "samples");
fs.rmSync(scratch, { recursive: true, force: true });
fs.mkdirSync(scratch, { recursive: true });

const inFolder = (folder) => fs.readdirSync(folder).map((name) => path.resolve(folder, name));

/** Writes each sample to a file that is named for its page and line, so that an error leads back to it. */
function extractSamples(page) {
  const text = fs.readFileSync(page, "utf8");
  return [...text.matchAll(/^```ts\n(.*?)^```$/gms)].flatMap(({ 1: code, index }) => {
    // An sst.config.ts needs SST's own types, so `npm run test:stack` checks those.
    if (code.includes("$config(")) return [];
    const line = text.slice(0, index).split("\n").length;
    const file = path.join(scratch, `${path.basename(page)}-line-${line}.ts`);
    fs.writeFileSync(file, code);
    return [file];
  });
}

const pages = [root, path.join(root, "docs")].flatMap(inFolder).filter((file) => file.endsWith(".md"));
const samples = pages.flatMap(extractSamples);
if (samples.length === 0) throw new Error("the manual has no ```ts sample, so nothing would be checked.");
const files = [...samples, ...process.argv.slice(2).flatMap(inFolder)];
const compilerOptions = {
  strict: true,
  noEmit: true,
  target: "es2023",
  module: "preserve",
  types: ["node"],
  skipLibCheck: true,
  allowImportingTsExtensions: true,
};
const { exports } = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
const paths = Object.fromEntries(
  Object.entries(exports).map(([name, { types }]) => [path.posix.join("belayer", name), [path.join(root, types)]]),
);
const config = path.join(scratch, "tsconfig.json");
fs.writeFileSync(config, JSON.stringify({ compilerOptions: { ...compilerOptions, paths }, files }));

const { status } = spawnSync("npx", ["tsc", "-p", config], { cwd: root, stdio: "inherit" });
if (status === 0) console.log(`${samples.length} samples and ${files.length - samples.length} other files type-check.`);
process.exit(status ?? 1);
