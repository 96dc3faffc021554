import { Unrecoverable } from "../../core/errors.ts";
import type { Key } from "../../sdk/stream.ts";
import { MinHeap } from "../heap.ts";
import type { ProcessStep } from "../plan/plan.ts";
import type { StateBackend } from "../state/backend.ts";
import { hashOf } from "../state/key-groups.ts";
import type { StateTable } from "../state/table.ts";
import { type Cause, type Detail, KeptCause, type Push } from "./cause.ts";
import { DueQueue } from "./due-queue.ts";
import { END, type KeyedOperator, returnedNothing } from "./operator.ts";
import { Context } from "./process-context.ts";
import { Entry, type StoredTimer } from "./process-entry.ts";

export interface ProcessPlace {
  readonly hasEventTime: boolean;
  /** No keyed operator lies between it and its source. */
  readonly fromSource: boolean;
}

/** More than this for one key and millisecond can only be timers that set each other for ever. */
const MAX_TIMERS_AT_ONCE = 100_000;
const NEVER = Number.POSITIVE_INFINITY;

export class ProcessOperator implements KeyedOperator {
  readonly lagMs = 0;
  private readonly dues = new DueQueue<Entry>((entry) => entry.due);
  private readonly expiries = new MinHeap<Entry>();
  private readonly table: StateTable<unknown>;
  private readonly context: Context;
  /** The last one short of `END`: the end of the input expires nothing, since the job may be resumed with more. */
  private watermark = Number.NEGATIVE_INFINITY;
  /** It stays within the records' own times, since a resumed job's watermark may be as far on as its longest window. */
  private expiredBefore = Number.NEGATIVE_INFINITY;
  private reached = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly step: ProcessStep,
    private readonly place: ProcessPlace,
    backend: StateBackend,
    push: Push,
  ) {
    const { state: descriptor, options, ttlMs } = step;
    this.context = new Context(step, place.hasEventTime, push);
    const state = backend.open<unknown>({
      descriptor,
      role: "keyed",
      migrate: options.migrate?.bind(options),
      codec: {
        owner: `the state of operator "${descriptor.uid}"`,
        store: (kept) => (kept instanceof Entry ? kept.store() : [kept]),
        // State that was written under a ttl is kept for good by code that has none.
        load: (row, migrate) =>
          Entry.load(ttlMs === undefined && row.expiresAt !== NEVER ? { ...row, expiresAt: NEVER } : row, migrate).kept,
        loaded: (kept, slot) => {
          if (!(kept instanceof Entry)) return;
          kept.slot = slot;
          this.dues.schedule(kept);
          if (kept.expiresAt !== NEVER) this.expiries.push(kept.expiresAt, kept);
        },
        due: (kept) => (kept instanceof Entry ? kept.due : NEVER),
        expiresAt: (kept) => (kept instanceof Entry ? kept.expiresAt : NEVER),
        expiredBefore: () => (ttlMs === undefined ? -NEVER : this.expiredBefore),
      },
    });
    this.table = state.table(0);
  }

  get isCold(): boolean {
    return this.table.isCold;
  }

  isLate(time: number, watermark: number): boolean {
    return time < watermark && this.step.options.ordered === true;
  }

  wants(key: Key): boolean {
    return this.table.wants(key);
  }

  fetch(): Promise<void> {
    return this.table.fetch();
  }

  add(key: Key, record: unknown, cause: Cause, detail: Detail | null): void {
    const entry = this.entryOf(key);
    if (this.step.options.ordered) {
      entry.enqueue([cause.time, record, detail]);
    } else {
      // What it emits sees only what would have crossed the exchange, so that parallelism changes nothing.
      this.onEvent(entry, record, new KeptCause(cause.time, detail));
    }
    this.finish(entry);
  }

  nextDue(): number {
    return Math.min(this.dues.nextDue(), this.table.earliestColdDue);
  }

  async advance(watermark: number, horizon: number): Promise<number> {
    await this.table.fetchDue(watermark);
    this.reached = Number.NEGATIVE_INFINITY;
    for (let entry = this.dues.take(watermark); entry; entry = this.dues.take(watermark)) {
      this.table.use(entry.slot);
      for (const [time, record, detail] of entry.dequeue(watermark, this.place.fromSource)) {
        this.fireTimers(entry, time, NEVER);
        this.onEvent(entry, record, new KeptCause(time, detail));
        this.reached = Math.max(this.reached, time);
      }
      this.fireTimers(entry, watermark, watermark === END ? horizon : NEVER);
      this.finish(entry);
    }
    if (watermark !== END) {
      this.watermark = watermark;
      this.expireUpTo(Math.min(watermark, horizon));
    }
    return this.reached;
  }

  private entryOf(key: Key): Entry {
    const slot = this.table.open(key, hashOf(key));
    const kept = slot < 0 ? undefined : this.table.rows.values[slot];
    if (kept instanceof Entry) return kept;
    const entry = new Entry(key);
    entry.state = kept;
    entry.slot = slot;
    return entry;
  }

  private fireTimers(entry: Entry, watermark: number, horizon: number): void {
    let [time, repeats] = [NEVER, 0];
    for (let timer = entry.nextTimer(); timer && timer[1] + 1 <= watermark; timer = entry.nextTimer()) {
      repeats = timer[1] === time ? repeats + 1 : 0;
      time = timer[1];
      if (repeats > MAX_TIMERS_AT_ONCE) {
        throw new Unrecoverable(
          `timers of operator "${this.step.state.uid}" keep setting "${timer[0]}" for their own time. Set it later.`,
        );
      }
      this.onTimer(entry, timer, timer[1] > horizon);
      this.reached = Math.max(this.reached, timer[1] + 1);
    }
  }

  private onEvent(entry: Entry, record: unknown, cause: Cause): void {
    const state = this.enter(entry, cause);
    this.leave(entry, this.step.options.onEvent(state, record, this.context), "onEvent");
  }

  private onTimer(entry: Entry, [name, time]: StoredTimer, isLast: boolean): void {
    const { options } = this.step;
    entry.cancelTimer(name);
    // An unordered record can set a timer that the watermark has passed, and what that emits may be late.
    const state = this.enter(entry, new KeptCause(time, time < this.watermark ? { watermark: this.watermark } : null));
    this.context.timersClosed = isLast;
    this.leave(entry, options.onTimer ? options.onTimer(state, { name, time }, this.context) : state, "onTimer");
  }

  private enter(entry: Entry, cause: Cause): unknown {
    const { context } = this;
    context.current = entry;
    context.cause = cause;
    context.cleared = false;
    context.timersClosed = false;
    const isLive = entry.state !== undefined && entry.expiresAt > Math.max(cause.time, this.expiredBefore);
    return isLive ? entry.state : this.step.options.init();
  }

  private leave(entry: Entry, state: unknown, callback: string): void {
    const { cleared, cause, downstreamFailure } = this.context;
    this.context.current = undefined;
    if (downstreamFailure) throw downstreamFailure.error;
    if (state === undefined && !cleared) throw returnedNothing(callback, this.step.state.uid);
    entry.state = cleared ? undefined : state;
    const { ttlMs } = this.step;
    if (ttlMs === undefined) return;
    // A write from far behind the watermark still lasts for its ttl, or a replayed file's repeats would get through.
    const expiresAt = Math.max(cause.time, this.watermark) + ttlMs;
    if (entry.expiresAt === NEVER) this.expiries.push(expiresAt, entry);
    entry.expiresAt = entry.expiresAt === NEVER ? expiresAt : Math.max(entry.expiresAt, expiresAt);
  }

  private finish(entry: Entry): void {
    const { table } = this;
    if (entry.isEmpty) {
      if (entry.slot >= 0) table.delete(entry.key);
      entry.slot = -1;
    } else if (entry.slot < 0) {
      entry.slot = table.insert(entry.key, hashOf(entry.key), entry.kept);
    } else {
      table.update(entry.slot, entry.kept);
    }
    this.dues.schedule(entry);
  }

  private expireUpTo(time: number): void {
    this.expiredBefore = time;
    for (let entry = this.expiries.top; entry && this.expiries.topPriority < time; entry = this.expiries.top) {
      this.expiries.pop();
      if (entry.slot < 0) continue;
      if (entry.expiresAt >= time) {
        this.expiries.push(entry.expiresAt, entry);
        continue;
      }
      this.table.use(entry.slot);
      entry.state = undefined;
      entry.expiresAt = NEVER;
      this.finish(entry);
    }
  }
}
