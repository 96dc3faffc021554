import { operatorsOf } from "../../core/job/graph.ts";
import type { Progress } from "../../core/job/history.ts";
import { sumTotals, type Totals } from "../../core/job/totals.ts";
import { requireCompatible } from "../../core/snapshot/compatibility.ts";
import type { Snapshot } from "../../core/snapshot/read.ts";
import { Dataflow } from "../operators/dataflow.ts";
import type { Stage } from "../operators/stage.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { Sinks } from "../sink/sinks.ts";
import { Source } from "../sources/source.ts";
import { StateBackend } from "../state/backend.ts";
import { statesOf } from "../state/stored.ts";
import type { Attempt } from "./attempt.ts";

/** One subtask's sources, operators, state and sinks, wired together. */
export class Engine {
  readonly backend: StateBackend;
  readonly sinks: Sinks;
  readonly dataflow: Dataflow;
  readonly sources: readonly Source[];
  /** What earlier attempts committed. Subtask 0 carries it, so that sums over subtasks go on from there. */
  private restoredTotals = sumTotals([]);
  private read = 0;

  constructor(
    private readonly attempt: Attempt,
    readonly plan: Plan,
  ) {
    const { ports, job, subtask } = attempt;
    this.backend = new StateBackend(ports, job, subtask);
    this.sinks = new Sinks(ports, job, subtask, plan);
    this.dataflow = new Dataflow(plan, { job, subtask, backend: this.backend, sinks: this.sinks });
    this.sources = plan.steps
      .filter((step) => step.kind === "source")
      .map((step) => {
        const count = (records: number): void => {
          this.read += records;
          (this.dataflow.records[step.id] as number) += records;
        };
        const outputs = { push: this.dataflow.outputOf(step), reject: this.sinks.rejected(step), count };
        const stages = this.dataflow.stages.filter((stage) => stage.place.source === step.id);
        return new Source(attempt, step, this.backend, outputs, stages);
      });
  }

  async restore(snapshot: Snapshot): Promise<void> {
    const { job, subtask } = this.attempt;
    const { metadata } = snapshot;
    requireCompatible(metadata, operatorsOf(this.plan.graph), job.settings);
    await this.backend.restore(snapshot);
    const states = statesOf(snapshot);
    const stored = states.flatMap((state) => state.sources);
    await Promise.all(this.sources.map((source) => source.restore(stored)));
    this.sinks.restore(snapshot);
    if (subtask !== 0 || metadata.job.id !== job.id) return;
    this.restoredTotals = metadata.totals;
    const counts = this.dataflow.records;
    for (const { records } of states.filter((state) => state.records.length === counts.length)) {
      for (const [id, count] of records.entries()) (counts[id] as number) += count;
    }
  }

  sourceOf(step: Step): Source {
    if (step.kind !== "source") return this.sourceOf(this.plan.steps[step.input] as Step);
    return this.sources.find((source) => source.step === step) as Source;
  }

  /** The watermark of the records that this subtask sends to a stage. */
  watermarkFor(stage: Stage): number {
    const upstream = this.dataflow.stages.find(({ step }) => step.id === stage.place.upstream);
    return upstream ? upstream.watermark - upstream.operator.lagMs : this.sourceOf(stage.step).watermark;
  }

  /** Lets every stage catch up with its input, each after the ones that feed it. */
  async settle(): Promise<void> {
    for (const stage of this.dataflow.stages) {
      stage.noteWatermark(this.attempt.subtask, this.watermarkFor(stage));
      await stage.settle(this.sourceOf(stage.step));
    }
  }

  totals(): Totals {
    return sumTotals([this.restoredTotals, { read: this.read, ...this.sinks.counts }]);
  }

  progress(): Progress {
    const { number: attempt, subtask, ports } = this.attempt;
    const watermarks = new Map([
      ...this.sources.map((source) => [source.step.id, source.watermark] as const),
      ...this.dataflow.stages.map((stage) => [stage.step.id, stage.watermark] as const),
    ]);
    const nodes = this.dataflow.records.map((records, id) => {
      const watermark = watermarks.get(id) ?? Number.NaN;
      return { records, watermark: Number.isFinite(watermark) ? watermark : null };
    });
    const sum = (name: "bytesRead" | "remainingBytes"): number =>
      this.sources.reduce((total, { splits }) => total + splits[name], 0);
    return {
      attempt,
      subtask,
      at: ports.clock.now(),
      totals: this.totals(),
      nodes,
      bytesRead: sum("bytesRead"),
      bytesLeft: sum("remainingBytes"),
    };
  }

  close(): void {
    for (const source of this.sources) source.splits.close();
    this.sinks.close();
  }
}
