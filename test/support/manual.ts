import fs from "node:fs";
import path from "node:path";

// Reads the manual of a checkout, or of an installed package.

export function pagesOf(root) {
  return [root, path.join(root, "docs")].flatMap((folder) =>
    fs.readdirSync(folder).flatMap((name) => (name.endsWith(".md") ? path.join(folder, name) : [])),
  );
}

export function relativeLinksOf(page) {
  const text = prose(page).replace(/`[^`\n]*`/g, "");
  return [...text.matchAll(/\]\(([^)\s]+)/g)].map(([, link]) => link).filter((link) => !/^[a-z]+:/.test(link));
}

/** Each link to a missing file or heading, as `page: link`. */
export function deadLinks(root) {
  return pagesOf(root).flatMap((page) =>
    relativeLinksOf(page)
      .filter((link) => !resolves(page, link))
      .map((link) => `${path.relative(root, page)}: ${link}`),
  );
}

const prose = (file) => fs.readFileSync(file, "utf8").replace(/^```.*?^```$/gms, "");

/** As GitHub makes them, with a number after a heading that repeats. */
function anchorsOf(file) {
  const slugs = [...prose(file).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, at) => {
    const repeats = slugs.slice(0, at).filter((earlier) => earlier === slug).length;
    return repeats === 0 ? slug : `${slug}-${repeats}`;
  });
}

function resolves(page, link) {
  const [name, anchor] = link.split("#").map(decodeURIComponent);
  const file = name === "" ? page : path.resolve(path.dirname(page), name);
  return fs.existsSync(file) && (anchor === undefined || anchorsOf(file).includes(anchor));
}
