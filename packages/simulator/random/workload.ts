import { buckets, type Job, job } from "../../sdk/index.ts";
import type { Bucket } from "../invariants/output.ts";
import { Violation } from "../invariants/violation.ts";
import type { World } from "../world/world.ts";
import type { Hit, Input } from "./input.ts";
import type { Shape } from "./shapes.ts";

/** A job, its input, and the account of which of its results have been flagged. */
export class Workload {
  readonly outputs: readonly string[];
  readonly #owed: Set<string>;
  /** For each fact that is no longer owed, the bucket that holds it. */
  readonly #holders = new Map<string, Readonly<Bucket>>();
  #close: Input["close"];

  constructor(
    readonly input: Input,
    private readonly shapes: readonly Shape[],
    private readonly ballastBytes = 0,
  ) {
    this.outputs = shapes.map((_, index) => `/out/${index}`);
    this.#close = input.close;
    this.#owed = new Set(this.#factsOf(input.hits));
  }

  job(version: number): Job {
    const ballast = "x".repeat(this.ballastBytes);
    return job("simulated", () => {
      const hits = this.input.source();
      return this.shapes.map((shape, index) =>
        shape.build(hits, version, ballast).to(buckets(this.outputs[index] as string)),
      );
    });
  }

  onFlagged(bucket: Readonly<Bucket>, line: string): void {
    const { folder } = bucket;
    const record = JSON.parse(line) as string[] & Hit & { text: string };
    const facts = folder.endsWith("_late") ? [record.id] : folder.endsWith("_rejected") ? [record.text] : record;
    for (const fact of facts.map((each) => `${folder}: ${each}`.trimEnd())) {
      const holder = this.#holders.get(fact);
      if (!holder && !this.#owed.delete(fact)) {
        throw new Violation(7, `"${fact}" was flagged, and is no result of this input. ${this.owed()}`);
      }
      if (!holder || holder.isAbandoned) this.#holders.set(fact, bucket);
      else if (!bucket.isAbandoned) throw new Violation(1, `"${fact}" was flagged twice`);
    }
  }

  /** False if the whole input has been delivered already. */
  deliverRest(world: World): boolean {
    const close = this.#close;
    this.#close = undefined;
    close?.(world);
    return close !== undefined;
  }

  /** An unbounded input's last hit closes all that came before it. */
  requireCaughtUp(): void {
    if (this.#factsOf(this.input.hits.slice(0, -1)).some((fact) => this.#owed.has(fact))) {
      throw new Violation(1, `the job parked with output missing. ${this.owed()}`);
    }
  }

  get isComplete(): boolean {
    return this.#owed.size === 0;
  }

  requireComplete(): void {
    if (!this.isComplete) throw new Violation(1, `the job finished with output missing. ${this.owed()}`);
  }

  owed(): string {
    return `Not flagged:\n${[...this.#owed].join("\n")}`;
  }

  #factsOf(hits: readonly Hit[]): string[] {
    return this.shapes.flatMap((shape, index) => {
      const { facts, late } = shape.plain(hits);
      const output = this.outputs[index];
      return [
        ...facts.map((fact) => `${output}: ${fact}`),
        ...late.map(({ id }) => `${output}/_late: ${id}`),
        ...this.input.broken.map((text) => `${output}/_rejected: ${text}`),
      ];
    });
  }
}
