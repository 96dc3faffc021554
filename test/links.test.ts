import path from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "./support/cli.ts";
import { deadLinks, pagesOf, relativeLinksOf } from "./support/manual.ts";

test("every relative link and anchor in the manual resolves", () => {
  expect(deadLinks(ROOT)).toEqual([]);
});

test("a link to a missing file or heading counts as dead", () => {
  const { dir } = project({
    "README.md": "[a](docs/a.md#the-heading) [b](docs/a.md#other) [c](docs/c.md) `[d](code.md)`",
    "docs/a.md": "# The `heading`",
  });
  expect(deadLinks(dir)).toEqual(["README.md: docs/a.md#other", "README.md: docs/c.md"]);
});

test("the README links to every page of the manual", () => {
  const readme = path.join(ROOT, "README.md");
  const linked = relativeLinksOf(readme).map((link) => path.join(ROOT, link.split("#")[0]));
  expect(pagesOf(ROOT).filter((page) => page.startsWith(path.join(ROOT, "docs")) && !linked.includes(page))).toEqual(
    [],
  );
});
