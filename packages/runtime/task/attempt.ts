import { isCurrent, type JobRecord, mayComplete } from "../../core/job/record.ts";
import { readJob } from "../../core/job/store.ts";
import { layout } from "../../core/storage/layout.ts";
import { Bell } from "../bell.ts";
import { withRetries } from "../retry.ts";
import type { TaskPorts } from "./ports.ts";

/** Unwinds a task that is waiting when its attempt ends. */
class AttemptOver extends Error {}

/** One subtask's view of its attempt: the newest job record that it has seen, and whether it is to go on. */
export class Attempt {
  readonly number: number;
  /** Its scratch folder, which the sweep removes once it is fenced. */
  readonly folder: string;
  /** Wakes the task's main loop. */
  readonly bell: Bell;
  /** Resolves when the attempt is fenced. Rejects with the first failure of any of the task's work. */
  readonly ended: Promise<void>;
  isOver = false;
  private end: (failure?: { readonly error: unknown }) => void = () => {};
  private urgentWork = 0;
  private urgentWorkDone: AbortController | undefined;
  private readonly endListeners: (() => void)[] = [];
  private readonly changeListeners: ((job: JobRecord) => void)[] = [];

  constructor(
    readonly ports: TaskPorts,
    public job: JobRecord,
    readonly subtask: number,
    /** When, by the clock, the host will end this task. */
    readonly deadline: number,
  ) {
    this.number = job.attempt;
    this.folder = layout.attempt(ports.root, job.id, job.attempt);
    this.bell = new Bell(ports.clock);
    this.ended = new Promise((resolve, reject) => {
      this.end = (failure) => {
        if (this.isOver) return;
        this.isOver = true;
        this.bell.ring();
        for (const listener of this.endListeners) listener();
        if (failure) reject(failure.error);
        else resolve();
      };
    });
    this.inBackground(this.watch());
  }

  onEnd(listener: () => void): void {
    this.endListeners.push(listener);
  }

  onChange(listener: (job: JobRecord) => void): void {
    this.changeListeners.push(listener);
  }

  /** Lets work go on unawaited. If it fails, so does the task. */
  inBackground(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.end({ error }));
  }

  /** As `inBackground`, for the work on which a commit waits. */
  urgently(work: Promise<unknown>): void {
    this.urgentWork++;
    this.inBackground(
      work.finally(() => {
        if (--this.urgentWork === 0) this.urgentWorkDone?.abort("done");
      }),
    );
  }

  /** Leaves the thread to urgent work, until that is done or `maxMs` has passed. */
  async giveWay(maxMs: number): Promise<void> {
    if (this.urgentWork === 0) return;
    this.urgentWorkDone = new AbortController();
    await this.ports.clock.sleep(maxMs, this.urgentWorkDone.signal);
  }

  observe(job: JobRecord): void {
    if (job.version <= this.job.version || this.isOver) return;
    if (!isCurrent(job, this.number)) {
      // `job` stays the last record of our own attempt, which is what work still under way must decide on.
      this.end();
      return;
    }
    this.job = job;
    for (const listener of this.changeListeners) listener(job);
    this.bell.ring();
  }

  async refresh(): Promise<void> {
    this.observe(await withRetries(this.ports.clock, () => readJob(this.ports, this.job.id)));
  }

  isOpen(checkpoint: number): boolean {
    return mayComplete(this.job, checkpoint);
  }

  /** Waits for something to happen. */
  async pause(): Promise<void> {
    await this.bell.wait(this.ports.pace.pollMs);
    if (this.isOver) throw new AttemptOver();
  }

  private async watch(): Promise<void> {
    const bell = new Bell(this.ports.clock);
    this.onEnd(() => bell.ring());
    for (await bell.wait(this.ports.pace.pollMs); !this.isOver; await bell.wait(this.ports.pace.pollMs)) {
      if (this.ports.clock.now() >= this.deadline) {
        throw new Error(
          "the task's time ran out before it could hand over, since no checkpoint completed. " +
            "Look at the job's failed checkpoints, and if its state is large, raise -p.",
        );
      }
      await this.refresh();
    }
  }
}
