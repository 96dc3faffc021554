import { ifAllowed } from "../errors.ts";
import { endJob } from "../job/lifecycle.ts";
import { isEndingOrEnded, type JobRecord } from "../job/record.ts";
import { findRequest, requestOperation } from "../job/requests.ts";
import { readJob, updateJob } from "../job/store.ts";
import type { Ports } from "../ports.ts";
import { abandon } from "./handoff.ts";

/** Asks the old job for its stop, and gives the upgrade up if that stop cannot come. It can be repeated. */
export async function pressStop(ports: Ports, seen: JobRecord): Promise<JobRecord> {
  const { upgrade } = seen;
  if (upgrade?.phase === "starting" && !isEndingOrEnded(seen)) return abandon(ports, seen, "the job was resumed");
  if (upgrade?.phase !== "stopping" || upgrade.target === null || isEndingOrEnded(seen)) return seen;
  const { to, target } = upgrade;
  await ifAllowed(requestOperation(ports, seen.id, to, { kind: "stop", target, drain: false }));
  // The result is read before the job, so a result beside a job that goes on means that the stop did not end it.
  const result = (await findRequest(ports, seen.id, to))?.result;
  const job = await readJob(ports, seen.id);
  if (isEndingOrEnded(job)) return job;
  if (result) return abandon(ports, job, result.ok ? "the job was resumed" : `the stop failed: ${result.message}`);
  if (job.activity.kind === "suspended") return abandon(ports, job, "the job was suspended");
  // Code that keeps failing never reaches a savepoint. Its newest checkpoint covers all that it has committed.
  return updateJob(ports, job, (decision) => {
    const { status, failure, unreadable, requests, statusTimes } = decision.job;
    const failing = status === "RESTARTING" && !unreadable && failure && failure.at >= (statusTimes.RUNNING ?? 0);
    const waiting = requests.some((request) => request.id === to && !request.result);
    return failing && waiting ? endJob(decision, "FAILED") : decision;
  });
}
