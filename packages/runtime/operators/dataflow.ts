import { messageOf, Unrecoverable } from "../../core/errors.ts";
import type { JobRecord } from "../../core/job/record.ts";
import {
  downstreamOf,
  isKeyed,
  type KeyedStep,
  type Plan,
  type StatelessStep,
  type Step,
  upstreamOf,
} from "../plan/plan.ts";
import type { Reject, Sinks } from "../sink/sinks.ts";
import type { StateBackend } from "../state/backend.ts";
import type { Cause, Push } from "./cause.ts";
import { type KeyedOperator, returnedPromise } from "./operator.ts";
import { ProcessOperator } from "./process.ts";
import { SESSION_LAG_MS, SessionOperator } from "./sessions.ts";
import { Stage, type StagePlace } from "./stage.ts";
import { WindowOperator } from "./windows.ts";

export interface DataflowParts {
  readonly job: JobRecord;
  readonly subtask: number;
  readonly backend: StateBackend;
  readonly sinks: Sinks;
}

/** What stands in for the result of a function whose record was rejected. */
const REJECTED = Symbol("rejected");

/** Wires a plan into plain calls: a record goes from its source to a sink or a `keyBy` with no queue or promise. */
export class Dataflow {
  /** The records that each step has taken in. */
  readonly records: number[];
  /** Each after the stages that feed it. */
  readonly stages: Stage[] = [];
  private readonly steps: readonly Step[];
  private readonly inputs = new Map<number, Push>();

  constructor(
    { steps }: Plan,
    private readonly parts: DataflowParts,
  ) {
    this.steps = steps;
    this.records = steps.map(() => 0);
    for (const step of steps.toReversed()) if (step.kind !== "source") this.inputs.set(step.id, this.wire(step));
    this.stages.reverse();
  }

  /** Passes a record to every step that reads from this one. */
  outputOf({ id }: Step): Push {
    const readers = this.steps.flatMap((step) =>
      step.kind !== "source" && step.input === id ? (this.inputs.get(step.id) ?? []) : [],
    );
    if (readers.length === 1) return readers[0] as Push;
    return (record, cause) => {
      for (const reader of readers) reader(record, cause);
    };
  }

  private wire(step: Exclude<Step, { kind: "source" }>): Push {
    const records = this.records;
    const { id } = step;
    if (step.kind === "sink") {
      const write = this.parts.sinks.results(step);
      return (record) => {
        (records[id] as number)++;
        write(record);
      };
    }
    if (!isKeyed(step)) return this.wireStateless(step);
    const stage = this.stageOf(step);
    const keyOf = this.guard(step, step.key.onError, (record) => stage.keyOf(record));
    this.stages.push(stage);
    return (record, cause) => {
      (records[id] as number)++;
      const key = keyOf(record, cause);
      if (key !== REJECTED) stage.accept(key, record, cause);
    };
  }

  private wireStateless(step: StatelessStep): Push {
    const { id, kind, apply, onError } = step;
    const records = this.records;
    const next = this.outputOf(step);
    // A record is rejected whole, so under "reject" a generator runs to its end before anything is passed on.
    const expand = (record: unknown): unknown => {
      const results = requireIterable(apply(record));
      return onError === "reject" ? [...results] : results;
    };
    const call = this.guard(step, onError, kind === "flatMap" ? expand : (record) => apply(record));
    return (record, cause) => {
      (records[id] as number)++;
      const result = call(record, cause);
      if (result === REJECTED) return;
      if (result instanceof Promise) throw returnedPromise(kind, result);
      if (kind === "map") next(result, cause);
      else if (kind === "flatMap") for (const each of result as Iterable<unknown>) next(each, cause);
      else if (result) next(record, cause);
    };
  }

  private guard<T>(
    step: Step,
    onError: "fail" | "reject" | undefined,
    call: (record: unknown) => T,
  ): (record: unknown, cause: Cause) => T | typeof REJECTED {
    if (onError !== "reject") return call;
    const reject: Reject = this.parts.sinks.rejected(step);
    return (record, cause) => {
      try {
        return call(record);
      } catch (error) {
        reject(messageOf(error), record, cause);
        return REJECTED;
      }
    };
  }

  private stageOf(step: KeyedStep): Stage {
    const { job, subtask, sinks } = this.parts;
    const upstream = upstreamOf(this.steps, step);
    const source = upstream.at(-1) as Step;
    // A window's results have a cause of their own, so nothing is carried past it.
    const downstream = step.kind === "process" ? downstreamOf(this.steps, step) : [];
    const place: StagePlace = {
      subtask,
      parallelism: job.settings.parallelism,
      maxParallelism: job.settings.maxParallelism,
      depth: upstream.filter(isKeyed).length + 1,
      source: source.id,
      upstream: (upstream.find(isKeyed) ?? source).id,
      lagMs:
        upstream.filter((each) => each.kind === "window" && each.windows.kind === "session").length * SESSION_LAG_MS,
      judgesLateness: step.kind === "window" || downstream.some(isKeyed),
      needsOrigin: isOrdered(step) || downstream.some((each) => isOrdered(each) || rejects(each)),
    };
    const hasEventTime = source.kind === "source" && source.eventTime !== undefined;
    return new Stage(step, place, this.operatorOf(step, place, hasEventTime), sinks.late(step));
  }

  private operatorOf(step: KeyedStep, { depth }: StagePlace, hasEventTime: boolean): KeyedOperator {
    const { backend } = this.parts;
    const push = this.outputOf(step);
    if (step.kind === "process")
      return new ProcessOperator(step, { hasEventTime, fromSource: depth === 1 }, backend, push);
    const { windows } = step;
    return windows.kind === "session"
      ? new SessionOperator(step, windows.gapMs, backend, push)
      : new WindowOperator(step, windows, backend, push);
  }
}

function isOrdered(step: Step): boolean {
  return step.kind === "process" && step.options.ordered === true;
}

function rejects(step: Step): boolean {
  return (isKeyed(step) ? step.key.onError : "onError" in step && step.onError) === "reject";
}

function requireIterable(results: unknown): Iterable<unknown> {
  if (typeof results === "object" && results !== null && Symbol.iterator in results)
    return results as Iterable<unknown>;
  throw new Unrecoverable(
    `flatMap's function returned ${typeof results}. It must return an array, empty for no records.`,
  );
}
