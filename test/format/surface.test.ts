import fs from "node:fs";
import { expect, test } from "vitest";
import { createProgram } from "../../packages/cli/program.ts";
import { createClient } from "../../packages/client/index.ts";
import { ALL_KEYS, namesOf } from "../../packages/core/config/keys.ts";
import { DOCUMENTED } from "../../scripts/docs/openapi.ts";
import { ROOT } from "../support/cli.ts";

// surface.txt names all that is public. Whoever adds a line there promises it for good, and no line is ever removed.

const read = (file) => fs.readFileSync(ROOT + file, "utf8");

function exportsOf([subpath, { types }]) {
  const source = read(types.replace("./dist/types/", "").replace(/\.d\.ts$/, ".ts"));
  const listed = [...source.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(([, names]) => names.split(","));
  const declared = [...source.matchAll(/^export (?:async )?(?:function\*?|const|class|interface|type) (\w+)/gm)];
  const names = [...listed.flatMap((each) => /\w+(?=\s*$)/.exec(each) ?? []), ...declared.map(([, name]) => name)];
  return [...new Set(names)].map((name) => `export belayer${subpath.slice(1)} ${name}`);
}

function flagsOf(command) {
  const flags = command.options.flatMap(({ short, long }) => [short ?? [], long].flat());
  return ["", ...flags].map((flag) => `command ${command.name()} ${flag}`.trim());
}

const found = [
  ...Object.entries(JSON.parse(read("package.json")).exports).flatMap(exportsOf),
  ...Object.keys(createClient({ url: "" })).map((name) => `client ${name}`),
  ...createProgram().commands.flatMap(flagsOf),
  ...ALL_KEYS.flatMap(namesOf).map((name) => `key ${name}`),
  ...DOCUMENTED.map(({ key }) => `route ${key}`),
];
const promised = read("test/format/surface.txt").trim().split("\n");

test("nothing that was promised has gone", () => {
  expect(promised.filter((line) => !found.includes(line))).toEqual([]);
});

test("nothing has become public by accident", () => {
  expect(found.filter((line) => !promised.includes(line))).toEqual([]);
});
