import { inspect } from "node:util";
import type { JobRecord } from "../../core/job/record.ts";
import { CHANNELS, type Channel } from "../../core/output/channels.ts";
import { outputLayout } from "../../core/output/layout.ts";
import { lastBucketOf, type OutputSnapshot } from "../../core/snapshot/metadata.ts";
import type { Snapshot } from "../../core/snapshot/read.ts";
import type { Cause, Push } from "../operators/cause.ts";
import { downstreamOf, type Plan, type SinkStep, type Step } from "../plan/plan.ts";
import { describeProvenance } from "../sources/connector.ts";
import type { TaskPorts } from "../task/ports.ts";
import { toJson } from "./json.ts";
import { BucketWriter } from "./writer.ts";

export type Reject = (reason: string, record: unknown, cause: Cause) => void;

const MAX_REASON_CHARS = 2000;

/** A subtask's outputs. A late or rejected record goes to the side output of every sink that it would have reached. */
export class Sinks {
  readonly counts = { written: 0, late: 0, rejected: 0 };
  /** For the error of a job that rejects everything. */
  firstRejection: string | undefined;
  private readonly steps: readonly Step[];
  private readonly sinks: readonly SinkStep[];
  private readonly writers: readonly BucketWriter[];
  private uploads: Promise<unknown> = Promise.resolve();

  constructor(
    ports: TaskPorts,
    private readonly job: JobRecord,
    subtask: number,
    { steps }: Plan,
  ) {
    this.steps = steps;
    this.sinks = steps.filter((step) => step.kind === "sink");
    this.writers = this.sinks.flatMap(({ output }, sink) =>
      CHANNELS.map(
        (channel) =>
          new BucketWriter(ports, job, subtask, { sink, channel, folder: outputLayout.channel(output, channel) }),
      ),
    );
  }

  /** Recovery has flagged all that the snapshot covers, so the next bucket follows its last. */
  restore({ metadata }: Snapshot): void {
    for (const writer of this.writers) {
      const { folder } = writer.target;
      const stored =
        metadata.job.id === this.job.id ? metadata.outputs.find((output) => output.folder === folder) : undefined;
      const inherited = this.job.origin?.lastBuckets.find((last) => last.folder === folder)?.bucket;
      writer.previous = stored ? lastBucketOf(this.job.id, stored) : (inherited ?? null);
    }
  }

  results(step: SinkStep): (record: unknown) => void {
    const [writer] = this.writersOf([step], "results") as [BucketWriter];
    return (record) => {
      writer.writeRecord(record);
      this.counts.written++;
    };
  }

  late(step: Step): Push {
    const writers = this.writersOf(downstreamOf(this.steps, step), "late");
    return (record, cause) => {
      if (!cause.lateIn) this.counts.late++;
      cause.lateIn ??= new Set();
      const line = cause.asRead() ?? toJson(record);
      for (const writer of writers) {
        if (!cause.lateIn.has(writer)) writer.writeLine(line);
        cause.lateIn.add(writer);
      }
    };
  }

  rejected(step: Step): Reject {
    const writers = this.writersOf(downstreamOf(this.steps, step), "rejected");
    return (reason, record, cause) => {
      const origin = cause.origin();
      const line = JSON.stringify({
        reason: reason.slice(0, MAX_REASON_CHARS),
        text: cause.text() ?? textOf(record),
        ...origin,
      });
      for (const writer of writers) writer.writeLine(line);
      this.counts.rejected++;
      this.firstRejection ??= origin ? `${describeProvenance(origin)}: ${reason}` : reason;
    };
  }

  get bufferedBytes(): number {
    return this.writers.reduce((sum, writer) => sum + writer.bufferedBytes, 0);
  }

  /** Cuts every output here. Resolves once all parts up to this barrier are stored, those of earlier ones included. */
  seal(checkpoint: number, watermarkOf: (sink: SinkStep) => number | null): Promise<unknown> {
    const sealed = this.writers.map((writer) =>
      writer.seal(checkpoint, watermarkOf(this.sinks[writer.target.sink] as SinkStep)),
    );
    this.uploads = Promise.all([this.uploads, ...sealed]).then(() => undefined);
    return this.uploads;
  }

  snapshot(publishedThrough: number): OutputSnapshot[] {
    return this.writers.map((writer) => writer.snapshot(publishedThrough));
  }

  close(): void {
    for (const writer of this.writers) writer.close();
  }

  private writersOf(steps: readonly Step[], channel: Channel): BucketWriter[] {
    return this.writers.filter(
      ({ target }) => target.channel === channel && steps.includes(this.sinks[target.sink] as Step),
    );
  }
}

function textOf(record: unknown): string {
  try {
    return toJson(record);
  } catch {
    return inspect(record, { depth: 5, breakLength: Number.POSITIVE_INFINITY });
  }
}
