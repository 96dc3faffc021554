import { Unrecoverable } from "../../core/errors.ts";
import { toEventTime } from "../../core/time.ts";
import { DAY_MS } from "../../core/units.ts";
import type { Time } from "../../sdk/sources.ts";
import type { Cleared, Key, ProcessContext } from "../../sdk/stream.ts";
import type { ProcessStep } from "../plan/plan.ts";
import { type Cause, KeptCause, type Push } from "./cause.ts";
import type { Entry } from "./process-entry.ts";

/** Beside a present-day time, a smaller number was most likely meant as a delay. */
const LONGEST_DELAY_MS = 366 * DAY_MS;

/** The `ctx` of `onEvent` and `onTimer`. One serves every call, and its functions can be taken off it. */
export class Context implements ProcessContext<Key, unknown> {
  /** The key at hand. Undefined between calls. */
  current: Entry | undefined;
  cause: Cause = new KeptCause(0);
  cleared = false;
  private hasWarned = false;
  /** Past the end of the input, a timer that sets the next would go on for ever. */
  timersClosed = false;
  /** What an operator downstream threw. It fails the attempt even if the callback catches it. */
  downstreamFailure: { readonly error: unknown } | undefined;

  constructor(
    private readonly step: ProcessStep,
    private readonly hasEventTime: boolean,
    private readonly push: Push,
  ) {}

  /** What a timer or a promise did with the context would lie outside every checkpoint, or go to another key. */
  private requireCall(): Entry {
    if (this.current) return this.current;
    throw new Unrecoverable(
      `operator "${this.step.state.uid}" used ctx after its callback had returned. Use it before the callback ` +
        "returns, and load what it needs in the job's function, which may be async.",
    );
  }

  get key(): Key {
    return this.requireCall().key;
  }

  get time(): number {
    this.requireCall();
    if (this.hasEventTime) return this.cause.time;
    throw new Unrecoverable(
      `operator "${this.step.state.uid}" reads ctx.time, and its source has no eventTime. Give it one.`,
    );
  }

  readonly emit = (record: unknown): void => {
    this.requireCall();
    try {
      this.push(record, this.cause);
    } catch (error) {
      this.downstreamFailure = { error };
      throw error;
    }
  };

  readonly clear = (): Cleared => {
    this.requireCall();
    this.cleared = true;
    return undefined as unknown as Cleared;
  };

  readonly setTimer = (name: string, at: Time): void => {
    const entry = this.requireCall();
    const { uid } = this.step.state;
    if (!this.step.options.onTimer)
      throw new Unrecoverable(`operator "${uid}" sets a timer, and has no onTimer. Give it one.`);
    if (typeof name !== "string")
      throw new Unrecoverable(`operator "${uid}" sets a timer with no name. Call ctx.setTimer(name, time).`);
    const asked = toEventTime(at);
    if (asked > 0 && asked < LONGEST_DELAY_MS && this.cause.time > 10 * LONGEST_DELAY_MS && !this.hasWarned) {
      this.hasWarned = true;
      console.warn(
        `operator "${uid}" sets a timer for ${asked}, in 1970, so it is due now. For a delay, add ctx.time.`,
      );
    }
    // Time does not run backwards for a key: a timer in the past is due now.
    const time = Math.max(asked, this.cause.time);
    entry.cancelTimer(name);
    if (this.timersClosed) return;
    entry.timers ??= [];
    entry.timers.push([name, time]);
  };

  readonly cancelTimer = (name: string): void => this.requireCall().cancelTimer(name);
}
