import { InvalidInput } from "../../core/errors.ts";
import type { DiscardPlan } from "../../core/recovery/discard.ts";
import type { TargetFlags } from "../options.ts";
import { print, printable } from "../terminal.ts";
import { connectToJob } from "./connect.ts";

const MAX_BUCKETS_SHOWN = 20;

export async function discard(idOrName: string, number: string, flags: TargetFlags & { yes?: boolean }): Promise<void> {
  const checkpointid = Number(/^(?:chk-)?(\d{1,15})$/.exec(number)?.[1]);
  if (Number.isNaN(checkpointid)) {
    throw new InvalidInput(`${number} is not a checkpoint's number. To see them: belayer status ${idOrName}`);
  }
  const { client, job } = await connectToJob(idOrName, flags);
  const route = `${flags.yes ? "POST" : "GET"} /belayer/jobs/{jobid}/checkpoints/{checkpointid}/discard` as const;
  await print(printable(describe(await client.call(route, { jobid: job.id, checkpointid }))));
  if (!flags.yes) throw new InvalidInput("nothing was discarded. To give the checkpoint up, add --yes.");
  await print(`Checkpoint ${checkpointid} is discarded.\n`);
}

function describe({ checkpoint, cause, resumesFrom, repeats }: DiscardPlan): string {
  const hidden = repeats.length - MAX_BUCKETS_SHOWN;
  const lines = [
    `Checkpoint ${checkpoint} is unreadable: ${cause}.`,
    `Without it the job ${resumesFrom === null ? "starts again with no state" : `resumes from checkpoint ${resumesFrom}`}.`,
    repeats.length === 0 ? "No flagged output is repeated." : "The records of these flagged buckets are repeated:",
    ...repeats.slice(0, MAX_BUCKETS_SHOWN).map((bucket) => `  ${bucket}`),
    ...(hidden > 0 ? [`  and the ${hidden} after them`] : []),
  ];
  return `${lines.join("\n")}\n`;
}
