/** Each output less the folders that all of them share, as a narrow box would cut off the end that tells them apart. */
export function sinkNames(outputs: readonly string[]): string[] {
  const paths = outputs.map((output) => output.split("/"));
  const [first = []] = paths;
  const shared = first.findIndex((name, at) => paths.some((path) => path[at] !== name || at === path.length - 1));
  return paths.map((path) => path.slice(shared).join("/"));
}
