import type { Key } from "../../sdk/stream.ts";
import type { WindowStep } from "../plan/plan.ts";
import type { OperatorState, StateBackend } from "../state/backend.ts";
import { hashOf } from "../state/key-groups.ts";
import { KeyMap } from "../state/key-map.ts";
import type { StateTable } from "../state/table.ts";
import { copyValue } from "../values.ts";
import { checkedAdd } from "./adding.ts";
import { type Cause, KeptCause, type Push } from "./cause.ts";
import { type AlignedWindows, type Grid, gridOf } from "./grid.ts";
import { type Combiner, type Combining, type KeyedOperator, returnedNothing } from "./operator.ts";

type Piece = [start: number, keys: Key[], values: unknown[]];

/** Each open window is a table of its own, so firing it drops its state whole, in memory and in the next snapshot. */
export class WindowOperator implements KeyedOperator {
  readonly lagMs = 0;
  readonly combining: Combining | undefined;
  private readonly grid: Grid;
  private readonly fold: (value: unknown, record: unknown) => unknown;
  private readonly state: OperatorState<unknown>;
  /** The window that the last record fell in, as the next one mostly does too. */
  private recent: { readonly start: number; readonly end: number; readonly table: StateTable<unknown> } | undefined;
  private readonly overlaps: boolean;
  /** Undefined when it must be worked out again. */
  private earliestEnd: number | undefined;

  constructor(
    private readonly step: WindowStep,
    windows: AlignedWindows,
    backend: StateBackend,
    private readonly push: Push,
  ) {
    const { state: descriptor, options } = step;
    this.grid = gridOf(windows);
    this.fold = checkedAdd(step);
    this.overlaps = Number.isFinite(this.grid.slideMs);
    this.state = backend.open({
      descriptor,
      role: "keyed",
      migrate: options.migrate?.bind(options),
      codec: { owner: `the state of operator "${descriptor.uid}"`, load: (row, migrate) => migrate(row.value) },
    });
    this.combining = options.merge && { create: () => this.combiner(), absorb: (piece) => this.absorb(piece as Piece) };
  }

  get isCold(): boolean {
    return [...this.state.tables.values()].some((table) => table.isCold);
  }

  isLate(time: number, watermark: number): boolean {
    return time < watermark && this.grid.endOf(this.grid.lastStart(time)) <= watermark;
  }

  /** The window before `start` that also holds `time`, unless the record's own split has closed it. NaN if none. */
  private before(start: number, time: number, watermark: number): number {
    if (!this.overlaps) return Number.NaN;
    const { slideMs } = this.grid;
    return this.grid.endOf(start - slideMs) > Math.max(time, watermark) ? start - slideMs : Number.NaN;
  }

  wants(key: Key, time: number, watermark: number): boolean {
    let wanted = false;
    for (let start = this.grid.lastStart(time); !Number.isNaN(start); start = this.before(start, time, watermark)) {
      wanted = this.tableOf(start).wants(key) || wanted;
    }
    return wanted;
  }

  async fetch(): Promise<void> {
    await Promise.all(Array.from(this.state.tables.values(), (table) => table.fetch()));
  }

  add(key: Key, record: unknown, { time, watermark }: Cause): void {
    const { recent } = this;
    if (recent !== undefined && time >= recent.start && time < recent.end && !this.overlaps) {
      this.addTo(recent.table, key, record);
      return;
    }
    for (let start = this.grid.lastStart(time); !Number.isNaN(start); start = this.before(start, time, watermark)) {
      this.addTo(this.tableOf(start), key, record);
    }
  }

  private addTo(table: StateTable<unknown>, key: Key, record: unknown): void {
    const hash = hashOf(key);
    const slot = table.open(key, hash);
    if (slot < 0) table.insert(key, hash, this.first(record));
    else table.update(slot, this.fold(table.rows.values[slot], record));
  }

  nextDue(): number {
    this.earliestEnd ??= [...this.state.tables.keys()].reduce(
      (earliest, start) => Math.min(earliest, this.grid.endOf(start)),
      Number.POSITIVE_INFINITY,
    );
    return this.earliestEnd;
  }

  async advance(watermark: number): Promise<number> {
    let reached = Number.NEGATIVE_INFINITY;
    if (this.nextDue() > watermark) return reached;
    const due = [...this.state.tables]
      .filter(([start]) => this.grid.endOf(start) <= watermark)
      .sort(([a], [b]) => a - b);
    for (const [start, table] of due) {
      await table.fetchAll();
      const end = this.grid.endOf(start);
      this.fire(table, start, end);
      this.state.tables.delete(start);
      reached = end;
    }
    this.recent = undefined;
    this.earliestEnd = undefined;
    return reached;
  }

  private fire(table: StateTable<unknown>, start: number, end: number): void {
    const cause = new KeptCause(end - 1);
    const { keys, values } = table.rows;
    for (let slot = 0; slot < keys.length; slot++)
      this.push({ key: keys[slot], start, end, value: this.unshared(values[slot]) }, cause);
  }

  private tableOf(start: number): StateTable<unknown> {
    if (this.recent?.start !== start) {
      const end = this.grid.endOf(start);
      this.earliestEnd = Math.min(this.nextDue(), end);
      this.recent = { start, end, table: this.state.table(start) };
    }
    return this.recent.table;
  }

  private first(record: unknown): unknown {
    return this.unshared(this.fold(this.step.options.init(), record));
  }

  /** Overlapping windows take in the same record. If they keep it, a change to one's value must not reach the rest. */
  private unshared(value: unknown): unknown {
    return this.overlaps && typeof value === "object" ? copyValue(value, this.state.spec.codec.owner) : value;
  }

  private combiner(): Combiner {
    const partials = new Map<number, KeyMap<unknown>>();
    let recentStart = Number.NaN;
    let rows = new KeyMap<unknown>();
    return {
      add: (key, record, { time, watermark }) => {
        const hash = hashOf(key);
        let grew = false;
        for (let start = this.grid.lastStart(time); !Number.isNaN(start); start = this.before(start, time, watermark)) {
          if (start !== recentStart) {
            recentStart = start;
            rows = partials.get(start) ?? new KeyMap();
            partials.set(start, rows);
          }
          const slot = rows.find(key, hash);
          if (slot < 0) rows.insert(key, hash, this.first(record));
          else rows.values[slot] = this.fold(rows.values[slot], record);
          grew ||= slot < 0;
        }
        return grew;
      },
      pieces: () => Array.from(partials, ([start, { keys, values }]): Piece => [start, keys as Key[], values]),
    };
  }

  private async absorb([start, keys, values]: Piece): Promise<void> {
    const table = this.tableOf(start);
    if (table.isCold) {
      for (const key of keys) table.wants(key);
      await table.fetch();
    }
    this.mergeInto(table, keys, values);
  }

  private mergeInto(table: StateTable<unknown>, keys: readonly Key[], values: readonly unknown[]): void {
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index] as Key;
      const hash = hashOf(key);
      const slot = table.open(key, hash);
      const value = slot < 0 ? values[index] : this.step.options.merge?.(table.rows.values[slot], values[index]);
      if (value === undefined) throw returnedNothing("merge", this.step.state.uid);
      if (slot < 0) table.insert(key, hash, value);
      else table.update(slot, value);
    }
  }
}
