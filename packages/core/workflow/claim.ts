import { isCurrent, type JobRecord } from "../job/record.ts";
import { readJob } from "../job/store.ts";
import type { Ports } from "../ports.ts";
import { keys } from "../storage/table-layout.ts";
import type { TaskRef } from "./round.ts";

/** Returns the job if this invocation is the one that runs the subtask. A duplicate, or a late one, gets nothing. */
export async function claimSubtask(ports: Ports, { jobId, attempt, subtask }: TaskRef): Promise<JobRecord | undefined> {
  const key = keys.claim(jobId, attempt, subtask);
  const token = ports.random.token();
  const claimed = await ports.table.put(key, { attempt, token }, "absent").catch(async (error: unknown) => {
    if (await ports.table.get(key)) return false;
    throw error;
  });
  if (!claimed && (await ports.table.get(key))?.token !== token) return undefined;
  // Read after the claim: the sweep deletes a claim only once its attempt is fenced.
  const job = await readJob(ports, jobId);
  return isCurrent(job, attempt) ? job : undefined;
}
