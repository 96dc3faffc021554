import { type Hit, LATENESS_MS } from "./input.ts";

// What each job must give, computed with loops over arrays and none of the engine.

export interface Computed {
  readonly facts: readonly string[];
  readonly late: readonly Hit[];
}

function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups.values()];
}

/** Its split's watermark when it is read. */
function watermarkAt(hits: readonly Hit[], hit: Hit): number {
  const earlier = hits.filter((other) => other.split === hit.split && other.id < hit.id);
  return Math.max(...earlier.map((other) => other.ts)) - LATENESS_MS;
}

function tally(key: string, start: number, end: number, hits: readonly Hit[]): string {
  return `${key} ${start}-${end}: ${hits.length} of ${hits.map((hit) => hit.id).sort((a, b) => a - b)}`;
}

export function numbered(hits: readonly Hit[]): Computed {
  const facts = groupBy(hits, (hit) => hit.key).flatMap((own) =>
    own.flatMap((hit, index) => [
      `${hit.key} #${index + 1}`,
      `hit ${hit.id} after ${own.slice(0, index).findLast((other) => other.split === hit.split)?.id}`,
    ]),
  );
  return { facts, late: [] };
}

interface Placed {
  readonly hit: Hit;
  readonly start: number;
}

function place(hits: readonly Hit[], sizeMs: number, slideMs: number): { placed: Placed[]; late: Hit[] } {
  const placed = hits.flatMap((hit) => {
    const watermark = watermarkAt(hits, hit);
    const starts = Array.from({ length: sizeMs / slideMs }, (_, back) => hit.ts - (hit.ts % slideMs) - back * slideMs);
    return starts.filter((start) => start + sizeMs > watermark).map((start) => ({ hit, start }));
  });
  return { placed, late: hits.filter((hit) => !placed.some((each) => each.hit === hit)) };
}

export function windowed(hits: readonly Hit[], sizeMs: number, slideMs: number): Computed {
  const { placed, late } = place(hits, sizeMs, slideMs);
  const facts = groupBy(placed, ({ hit, start }) => `${hit.key} ${start}`).map((group) => {
    const { hit, start } = group[0] as Placed;
    return tally(
      hit.key,
      start,
      start + sizeMs,
      group.map((each) => each.hit),
    );
  });
  return { facts, late };
}

/** Counted by key in small windows, and those by the key's length in large ones. */
export function regrouped(hits: readonly Hit[], smallMs: number, largeMs: number): Computed {
  const { placed, late } = place(hits, smallMs, smallMs);
  const nameOf = ({ hit, start }: Placed): string => `length ${hit.key.length} from ${start - (start % largeMs)}`;
  return { facts: groupBy(placed, nameOf).map((group) => `${nameOf(group[0] as Placed)}: ${group.length}`), late };
}

/** Each key's hits in time order, cut wherever more than `gapMs` lies between two. */
function runs(hits: readonly Hit[], gapMs: number): { found: Hit[][]; late: Hit[] } {
  const late = hits.filter((hit) => hit.ts < watermarkAt(hits, hit));
  const inTime = hits.filter((hit) => !late.includes(hit)).sort((a, b) => a.ts - b.ts);
  const found: Hit[][] = [];
  for (const hit of inTime) {
    const open = found.find((run) => run[0]?.key === hit.key && hit.ts - (run.at(-1) as Hit).ts <= gapMs);
    if (open) open.push(hit);
    else found.push([hit]);
  }
  return { found, late };
}

export function sessions(hits: readonly Hit[], gapMs: number): Computed {
  const { found, late } = runs(hits, gapMs);
  const facts = found.map((run) => {
    const { key, ts } = run[0] as Hit;
    return tally(key, ts, (run.at(-1) as Hit).ts + gapMs, run);
  });
  return { facts, late };
}

export function quietSpells(hits: readonly Hit[], quietMs: number): Computed {
  const { found, late } = runs(hits, quietMs);
  const facts = found.flatMap((run) => {
    const { key, ts } = run.at(-1) as Hit;
    const numbers = run.map((hit, index) => `hit ${hit.id} is #${index + 1} of its spell`);
    return [...numbers, `${key} is quiet at ${ts + quietMs} after ${run.length}`];
  });
  return { facts, late };
}

/** Each key's hits in time order, two by two. One that has waited for more than `ttlMs` stays single. */
export function paired(hits: readonly Hit[], ttlMs: number): Computed {
  const { found, late } = runs(hits, ttlMs);
  const facts = found.flatMap((run) =>
    run.map(
      (hit, index) => `hit ${hit.id} ${index % 2 === 0 ? "waits" : `joins ${run[index - 1]?.id}, the 1 that waited`}`,
    ),
  );
  return { facts, late };
}
