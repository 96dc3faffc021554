import path from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import type { JobRecord } from "../../core/job/record.ts";
import { openBucket } from "../../core/output/bucket.ts";
import { CALL_TIMEOUT_MS, type CommitHook, deliverCommits } from "../../core/output/on-commit.ts";
import { MINUTE_MS } from "../../core/units.ts";
import { loadCode } from "../../runtime/code/load.ts";
import type { JobCode } from "../../runtime/task/ports.ts";
import { openStorage, type StorageSpec } from "./storage.ts";
import { forwardConsole, send, sendFailure } from "./thread-side.ts";

// The entry of the thread that calls one sink's `onCommit`. Each message is the job's record, and asks for one turn.

const { spec, output } = workerData as { spec: StorageSpec; output: string };
const ports = openStorage(spec);
let code: JobCode | undefined;

const hook: CommitHook = {
  output,
  async call(event) {
    const step = code?.plan.steps.find((each) => each.kind === "sink" && each.output === output);
    if (step?.kind !== "sink" || !step.sink.onCommit) throw new Error("the job's function no longer builds it");
    // Thrown from a timer, it ends the thread, so the stuck call cannot run beside its repeat.
    const timer = setTimeout(() => {
      throw new Error(`it took over ${CALL_TIMEOUT_MS / MINUTE_MS} minutes for ${event.location}`);
    }, CALL_TIMEOUT_MS);
    try {
      await step.sink.onCommit(openBucket(ports.store, event));
    } finally {
      clearTimeout(timer);
    }
  },
};

async function takeTurn(job: JobRecord): Promise<void> {
  code ??= await loadCode(ports, path.join(spec.dataDir, "scratch"), job);
  if (!(await deliverCommits(ports, [job], hook, {})))
    throw new Error(`the newest bucket of ${output} is not listed yet`);
}

forwardConsole();
parentPort?.on("message", (job: JobRecord) => {
  takeTurn(job).then(
    () => send({ kind: "returned" }),
    (error: Error) => sendFailure(error, code, error.cause),
  );
});
