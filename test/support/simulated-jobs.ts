import { buckets, job } from "belayer";
import { World } from "../../packages/simulator/world/world.ts";

/** Small batches and slow work, so that a job of a few hundred records spans many checkpoints. */
export const slowWorld = (seed = 1) => new World({ seed, pace: { batchBytes: 512 }, workMs: 200 });

export const OFTEN = { "execution.checkpointing.interval": "1 s", "execution.checkpointing.data-inline-threshold": 0 };

export const sorted = (records) => records.map((record) => JSON.stringify(record)).sort();

export const count = { uid: "count", init: () => 0, add: (sum) => sum + 1, merge: (a, b) => a + b };

export const jobOf = (stream) => job("test", () => stream().to(buckets("/out")));

/** Runs a bounded job to its end. With several parallelisms, it is resumed with the next after every two checkpoints. */
export async function run(stream, inputs, parallelisms = [1]) {
  const world = slowWorld();
  for (const [name, records] of Object.entries(inputs)) world.write(`/in/${name}`, records);
  const running = await world.submit(jobOf(stream), { config: OFTEN, parallelism: parallelisms[0] });
  for (const parallelism of parallelisms.slice(1)) {
    const { completed } = running.record.counts;
    await running.until((record) => record.counts.completed >= completed + 2);
    await running.resume({ parallelism });
  }
  const record = await running.finished();
  const [results, late, rejected] = ["/out", "/out/_late", "/out/_rejected"].map((folder) => world.output(folder));
  return { world, record, results, late, rejected };
}

export async function failureOf(stream, records) {
  const world = slowWorld();
  world.write("/in/a.ndjson", records);
  const running = await world.submit(jobOf(stream), { config: { "restart-strategy.type": "disable" } });
  return (await running.ended()).failure?.message;
}
