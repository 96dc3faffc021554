import type { ComponentChildren, JSX } from "preact";

export interface Column<Row> {
  readonly title: string;
  /** `figure` aligns right, `text` wraps and takes the spare width, and a narrow screen does without `minor`. */
  readonly look?: "figure" | "figure minor" | "text" | "minor";
  readonly hint?: string;
  cell(row: Row): ComponentChildren;
}

interface Props<Row> {
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string | number;
  readonly chosen?: string | number | undefined;
  /** What stands in place of a table with no rows. */
  readonly empty?: string | undefined;
}

export function Table<Row>({ columns, rows, keyOf, chosen, empty }: Props<Row>): JSX.Element {
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, look, hint }) => (
              <th key={title} scope="col" class={look} title={hint}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)} aria-current={keyOf(row) === chosen || undefined}>
              {columns.map(({ title, look, cell }) => (
                <td key={title} class={look} data-title={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
