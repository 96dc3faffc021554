import type { Row } from "./plain-count.ts";

/** Prints both results side by side, summed by status. */
export function showBeside(found: readonly Row[], expected: readonly Row[]): void {
  const statuses = [...new Set([...found, ...expected].map((row) => row.status))].sort((a, b) => a - b);
  const sums = (rows: readonly Row[], status: number | "all"): string[] =>
    (["hits", "bytes"] as const).map((column) =>
      shown(rows.reduce((sum, row) => sum + (status === "all" || row.status === status ? row[column] : 0), 0)),
    );
  const table = [
    ["status", "Belayer: hits", "bytes", "plain loop: hits", "bytes"],
    ...[...statuses, "all" as const].map((status) => [
      String(status),
      ...sums(found, status),
      ...sums(expected, status),
    ]),
  ];
  const widthOf = (column: number): number => Math.max(...table.map((row) => row[column]?.length ?? 0)) + 3;
  for (const row of table) console.log(row.map((cell, column) => cell.padStart(widthOf(column))).join(""));
}

export function shown(count: number): string {
  return count.toLocaleString("en-US");
}
