// Belayer promises which records an output holds. It does not promise their order, nor the order in which floats are
// added, so neither counts as a difference.

const TOLERANCE = 1e-9;

export interface Mismatch {
  readonly missing: readonly unknown[];
  readonly extra: readonly unknown[];
}

/** Compares two lists as bags. */
export function mismatchOf(expected: readonly unknown[], actual: readonly unknown[]): Mismatch {
  const exact = unmatched(expected.map(takeApart), actual.map(takeApart), (each) => `${each.shape}${each.numbers}`);
  const { missing, extra } = unmatched(exact.missing, exact.extra, (each) => each.shape);
  return { missing: missing.map((each) => each.value), extra: extra.map((each) => each.value) };
}

export function isAlike(a: unknown, b: unknown): boolean {
  return mismatchOf([a], [b]).missing.length === 0;
}

interface Pieces {
  readonly value: unknown;
  /** The value as text, with its fields in one order and its numbers left out. */
  readonly shape: string;
  readonly numbers: readonly number[];
}

function takeApart(value: unknown): Pieces {
  const numbers: number[] = [];
  const write = (each: unknown): string => {
    if (typeof each === "number") {
      numbers.push(each);
      return "#";
    }
    if (typeof each !== "object" || each === null) return `${typeof each} ${JSON.stringify(String(each))}`;
    if (each instanceof Date) return `Date ${each.getTime()}`;
    if (Array.isArray(each)) return `[${each.map(write)}]`;
    const fields: [unknown, unknown][] =
      each instanceof Map || each instanceof Set ? [...each.entries()] : Object.entries(each);
    const named = fields.map(([name, field]) => {
      const { shape, numbers } = takeApart(name);
      return [`${shape}${numbers}`, field] as const;
    });
    return `{${named.sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, field]) => `${name}:${write(field)}`)}}`;
  };
  return { value, shape: write(value), numbers };
}

function unmatched(
  expected: readonly Pieces[],
  actual: readonly Pieces[],
  groupOf: (pieces: Pieces) => string,
): { missing: Pieces[]; extra: Pieces[] } {
  const groups = new Map<string, Pieces[]>();
  for (const each of actual) {
    const group = groups.get(groupOf(each)) ?? [];
    group.push(each);
    groups.set(groupOf(each), group);
  }
  const missing = expected.filter((each) => {
    const group = groups.get(groupOf(each)) ?? [];
    const at = group.findLastIndex(({ numbers }) => numbers.every((a, index) => isClose(a, each.numbers[index] ?? 0)));
    if (at >= 0) group.splice(at, 1);
    return at < 0;
  });
  return { missing, extra: [...groups.values()].flat() };
}

/** Counts and times are whole numbers, and those must be equal. */
function isClose(a: number, b: number): boolean {
  if (!Number.isFinite(a) || !Number.isFinite(b)) return Object.is(a, b);
  if (Number.isSafeInteger(a) && Number.isSafeInteger(b)) return a === b;
  return Math.abs(a - b) <= TOLERANCE * Math.max(1, Math.abs(a), Math.abs(b));
}
