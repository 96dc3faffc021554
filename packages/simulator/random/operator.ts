import { changeInterval, suspendIdleJob } from "../../core/job/control.ts";
import { isTerminal, type Operation, type RequestResult } from "../../core/job/record.ts";
import { findJob } from "../../core/job/store.ts";
import { cleanOutput } from "../../core/output/clean.ts";
import { advanceUpgrade } from "../../core/upgrade/advance.ts";
import { beginUpgrade } from "../../core/upgrade/begin.ts";
import { owesHandoff } from "../../core/upgrade/trial.ts";
import type { SnapshotWatch } from "../invariants/files.ts";
import { folderOf, locationOf, onRecordChange, readStoredSnapshot } from "../invariants/stored.ts";
import { Violation } from "../invariants/violation.ts";
import type { SubmitOptions } from "../world/code.ts";
import type { Dice } from "../world/dice.ts";
import { SimulatedJob } from "../world/job.ts";
import type { World } from "../world/world.ts";
import { randomOptions } from "./settings.ts";
import type { Workload } from "./workload.ts";

/** How long anything may take. It is far longer than the faults last. */
export const PATIENCE_MS = 1_500_000;

const MAX_TRIES = 100;
const TARGET = "/savepoints";
const PASSING = /^(PortError|CheckpointUnreadable|Runtime\.ExitError|Sandbox\.Timedout)$/;

/** A person who does all that can be done to a job without giving up exactly-once, and repeats what fails. */
export class Operator {
  /** The job that last took the lineage over. Upgrades and their rollbacks change it behind the operator's back. */
  current!: SimulatedJob;
  readonly #jobs = new Map<string, SimulatedJob>();
  readonly #savepoints: (() => RequestResult | undefined)[] = [];
  #version = 1;

  constructor(
    private readonly world: World,
    private readonly dice: Dice,
    private readonly workload: Workload,
    private readonly snapshots: SnapshotWatch,
    private readonly note: (what: string) => void,
  ) {
    onRecordChange(world, ({ before, after }) => {
      const job = this.#jobs.get(after.id) ?? new SimulatedJob(world, after.id, workload.job(1), {});
      this.#jobs.set(after.id, job);
      const adopts = before.startFrom !== undefined && after.startFrom === undefined;
      if (adopts || after.attempt > before.attempt) this.current = job;
    });
  }

  async begin(): Promise<void> {
    this.current = await this.#submit(randomOptions(this.dice));
  }

  /** Waits until it is clear which job is to run, and resumes the lineage if none is. */
  async keepGoing(): Promise<void> {
    const isUndecided = ({ record }: SimulatedJob): boolean => {
      if (!isTerminal(record)) return record.startFrom !== undefined || (record.revived === true && !record.unreadable);
      return owesHandoff(record) || (record.upgrade?.phase === "submitted" && !this.#jobs.has(record.upgrade.to));
    };
    await this.world.runUntil(() => ![...this.#jobs.values()].some(isUndecided), PATIENCE_MS);
    if (this.isDown) await this.resume();
  }

  /** Ended, and not at the end of its input. */
  get isDown(): boolean {
    const { record } = this.current;
    return isTerminal(record) && (record.status !== "FINISHED" || record.retained.at(-1)?.kind === "savepoint");
  }

  async act(): Promise<void> {
    const actions = {
      checkpoint: () => this.#ask({ kind: "checkpoint", full: this.dice.chance(0.3) }),
      savepoint: () => this.#savepoint(),
      stop: () => this.#stopAndUpgrade({ kind: "stop", target: TARGET, drain: false }),
      "cancel with a savepoint": () => this.#stopAndUpgrade({ kind: "savepoint", target: TARGET, cancel: true }),
      upgrade: () => this.#upgrade(),
      cancel: () => this.#cancelAndGoOn(),
      "start from an old savepoint": () => this.#startFromOldSavepoint(),
      "revive an earlier job": () => this.#reviveEarlier(),
      resume: () => this.resume(),
      suspend: () => this.#suspendAndResume(),
      "change the interval": () =>
        this.#persist(() => this.world.call((ports) => changeInterval(ports, this.current.id, 2000))),
      clean: () => this.#clean(),
      dispose: () => this.#dispose(),
      damage: () => this.#damage(),
    };
    const [name, action] = this.dice.pick(Object.entries(actions));
    this.note(name);
    await action();
    await this.keepGoing();
  }

  /** With other settings, and perhaps newer code. */
  async resume(job = this.current): Promise<void> {
    const options = randomOptions(this.dice);
    this.#version += this.dice.chance(0.3) ? 1 : 0;
    this.note(`resume ${job.id} at version ${this.#version} with ${JSON.stringify(options)}`);
    await this.#persist(() => job.resume(options, this.workload.job(this.#version)));
  }

  /** Undefined if the job is in no state to take the request. */
  async perform(operation: Operation): Promise<RequestResult | undefined> {
    const result = await this.#ask(operation);
    if (result) await this.world.runUntil(result, PATIENCE_MS);
    return result?.();
  }

  async #persist<T>(command: () => Promise<T>): Promise<T | undefined> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      try {
        return await command();
      } catch (error) {
        if ((error as Error).name === "WrongState") return undefined;
        if (!PASSING.test((error as Error).name)) throw error;
      }
      await this.world.runFor(1000);
    }
    throw new Violation("progress", `a command failed ${MAX_TRIES} times`);
  }

  async #ask(operation: Operation): Promise<(() => RequestResult | undefined) | undefined> {
    const job = this.current;
    const id = this.dice.token();
    return (await this.#persist(() => job.request(operation, id))) ? () => job.resultOf(id) : undefined;
  }

  async #submit(options: SubmitOptions): Promise<SimulatedJob> {
    const id = this.dice.token();
    this.note(`submit ${id} at version ${this.#version} with ${JSON.stringify(options)}`);
    return (await this.#persist(() =>
      this.world.submit(this.workload.job(this.#version), options, id),
    )) as SimulatedJob;
  }

  /** Whether to refuse is the new job's decision. If it is wrong, the output shows it. */
  async #tryStart(from: string): Promise<boolean> {
    this.#version += this.dice.chance(0.5) ? 1 : 0;
    const job = await this.#submit({ ...randomOptions(this.dice), from });
    const record = await job.until((each) => !each.startFrom || each.activity.kind === "ended", PATIENCE_MS);
    return !record.startFrom;
  }

  async #start(from: string): Promise<void> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      if (await this.#tryStart(from)) return;
      await this.world.runFor(2000);
    }
    throw new Violation("progress", `no job can start from ${from}, the lineage's newest snapshot`);
  }

  async #savepoint(): Promise<void> {
    const result = await this.#ask({ kind: "savepoint", target: TARGET });
    if (result) this.#savepoints.push(result);
  }

  async #stopAndUpgrade(operation: Operation): Promise<void> {
    const job = this.current;
    const result = await this.perform(operation);
    if (!result?.ok) return;
    await job.ended(PATIENCE_MS);
    await (this.dice.chance(0.15) ? this.resume() : this.#start(result.location));
  }

  /** Ticks must carry it through, whether or not the operator stays to push it along. */
  async #upgrade(): Promise<void> {
    const { world, current } = this;
    const spec = await world.code.stage(this.workload.job(++this.#version), randomOptions(this.dice));
    let view = await this.#persist(() => world.call((ports) => beginUpgrade(ports, current.id, spec, TARGET)));
    for (let looks = this.dice.pick([0, 10]); looks > 0 && /ing$/.test(view?.state ?? ""); looks--) {
      await world.runFor(1500);
      view = await this.#persist(() => world.call((ports) => advanceUpgrade(ports, current.id)));
    }
    const to = view?.to;
    if (to) await current.until((record) => isTerminal(record) || current.resultOf(to), PATIENCE_MS);
  }

  async #cancelAndGoOn(): Promise<void> {
    const job = this.current;
    const savepoint = this.dice.chance(0.5) ? await this.perform({ kind: "savepoint", target: TARGET }) : undefined;
    if (!(await this.#persist(() => job.cancel()))) return;
    const { retained, origin } = await job.ended(PATIENCE_MS);
    if (this.dice.chance(0.3)) await this.#clean();
    if (savepoint?.ok && (await this.#tryStart(savepoint.location))) return;
    const newest = retained.at(-1) ?? origin?.handle;
    if (!newest || this.dice.chance(0.3)) return this.resume();
    const location = locationOf(this.world, newest);
    const byFolder = newest !== origin?.handle && newest.kind === "checkpoint" && this.dice.chance(0.5);
    return this.#start(byFolder ? folderOf(location) : location);
  }

  async #startFromOldSavepoint(): Promise<void> {
    const result = this.dice.pick(this.#savepoints)?.();
    if (result?.ok) await this.#tryStart(result.location);
  }

  async #reviveEarlier(): Promise<void> {
    const job = this.dice.pick([...this.#jobs.values()]) as SimulatedJob | undefined;
    if (!job || job.id === this.current.id) return;
    await this.resume(job);
    const record = await job.until(
      (each) => !each.revived || each.activity.kind === "ended" || each.unreadable,
      PATIENCE_MS,
    );
    if (!record.revived) return;
    // Its snapshot may have been claimed or disposed of.
    await this.#persist(() => job.cancel());
    await job.ended(PATIENCE_MS);
  }

  async #suspendAndResume(): Promise<void> {
    const { id } = this.current;
    const idle = await this.#persist(() => this.world.call((ports) => suspendIdleJob(ports, id)));
    if (idle?.status !== "SUSPENDED") await this.#ask({ kind: "suspend" });
    await this.world.runFor(this.dice.between(0, 6000));
    await this.resume();
  }

  async #clean(): Promise<void> {
    const output = this.dice.pick(this.workload.outputs);
    await this.#persist(() =>
      this.world.call((ports) =>
        cleanOutput(ports.store, output, { findJob: (id) => findJob(ports, id), dryRun: false }),
      ),
    );
  }

  /** Once a job has a checkpoint of its own, it must need nothing that came before. */
  async #dispose(): Promise<void> {
    const { store } = this.world;
    if (this.current.record.retained.at(-1)?.kind !== "checkpoint") return;
    // A job on trial still needs the way back.
    if (this.current.record.replaces && this.current.record.lastFlagged === 0) return;
    const earlier = [...this.#jobs.values()].filter((job) => job.id !== this.current.id && isTerminal(job.record));
    const folders = earlier.flatMap((job) => [
      job.checkpointFolder,
      ...job.record.retained.map((handle) => locationOf(this.world, handle)),
    ]);
    for (const result of this.#savepoints.map((resultOf) => resultOf())) if (result?.ok) folders.push(result.location);
    for (const folder of folders) this.snapshots.release(folder);
    await store.delete(folders.flatMap((folder) => store.locationsUnder(folder)));
  }

  /** Flips a bit in a retained checkpoint, kills the tasks, and later puts the file right. */
  async #damage(): Promise<void> {
    const { world, dice } = this;
    const { retained } = this.current.record;
    const snapshot = retained.length > 0 && readStoredSnapshot(world, locationOf(world, dice.pick(retained)));
    if (!snapshot) return;
    const file = dice.pick(snapshot.files);
    const whole = world.store.peek(file) as Uint8Array;
    const at = dice.between(0, whole.length - 1);
    world.write(
      file,
      whole.map((byte, index) => (index === at ? byte ^ 1 : byte)),
    );
    if (dice.chance(0.7)) for (const task of world.alive("task")) task.crash();
    await world.runFor(dice.between(1000, 8000));
    if (world.store.peek(file)) world.write(file, whole);
  }
}
