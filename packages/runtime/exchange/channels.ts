import { layout } from "../../core/storage/layout.ts";
import { Bell } from "../bell.ts";
import { withRetries } from "../retry.ts";
import type { Attempt } from "../task/attempt.ts";
import { readBatch, type SentBatch } from "./batch.ts";

/** Bounds the memory that batches take, in both directions. What does not fit waits in the store. */
const MAX_QUEUED = 4;

/** Fetches one other subtask's batches, in order, in the background. */
export class Inbox<Marker> {
  private readonly queue: SentBatch<Marker>[] = [];
  private readonly bell: Bell;
  private waitMs: number;

  constructor(
    private readonly attempt: Attempt,
    readonly sender: number,
  ) {
    this.bell = new Bell(attempt.ports.clock);
    this.waitMs = attempt.ports.pace.urgentPollMs;
    attempt.onEnd(() => this.bell.ring());
    attempt.inBackground(this.fetch());
  }

  take(): SentBatch<Marker> | undefined {
    if (this.queue.length === MAX_QUEUED) this.bell.ring();
    return this.queue.shift();
  }

  /** The task is waiting for this sender, so look at once, and often. */
  hurry(): void {
    this.waitMs = this.attempt.ports.pace.urgentPollMs;
    this.bell.ring();
  }

  private async fetch(): Promise<void> {
    const { attempt } = this;
    const { store, clock, pace } = attempt.ports;
    for (let sequence = 0; !attempt.isOver; ) {
      const location = layout.exchangeBatch(attempt.folder, this.sender, sequence);
      const hasRoom = this.queue.length < MAX_QUEUED;
      const batch = hasRoom && (await withRetries(clock, () => readBatch<Marker>(store, location, attempt.subtask)));
      if (batch) {
        sequence++;
        this.queue.push(batch);
        attempt.bell.ring();
      } else {
        const { waitMs } = this;
        this.waitMs = Math.min(waitMs * 1.5, pace.pollMs);
        await this.bell.wait(waitMs);
      }
    }
  }
}

/** Numbers and uploads this subtask's batches. */
export class Outbox {
  private sent = 0;
  private deleted = 0;
  private readonly uploads: Promise<void>[] = [];

  constructor(private readonly attempt: Attempt) {}

  /** Waits only if too many uploads are under way. */
  async send(bytes: Uint8Array): Promise<void> {
    const { store, clock } = this.attempt.ports;
    const location = this.locationOf(this.sent++);
    const upload = withRetries(clock, () => store.put(location, bytes, { transient: true }));
    this.attempt.inBackground(upload);
    if (this.uploads.push(upload) > MAX_QUEUED) await this.uploads.shift();
  }

  /** Returns what deletes all that has been sent so far, for when a checkpoint proves that everyone has read it. */
  mark(): () => Promise<void> {
    const end = this.sent;
    return async () => {
      const read: string[] = [];
      for (; this.deleted < end; this.deleted++) read.push(this.locationOf(this.deleted));
      if (read.length > 0) await this.attempt.ports.store.delete(read);
    };
  }

  private locationOf(sequence: number): string {
    return layout.exchangeBatch(this.attempt.folder, this.attempt.subtask, sequence);
  }
}
