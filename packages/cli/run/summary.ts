import { formatElapsed } from "../../core/figures.ts";
import type { JobRecord } from "../../core/job/record.ts";
import { outputLayout } from "../../core/output/layout.ts";
import { formatFailure, formatTotals, quotePath } from "../format.ts";
import { note } from "../terminal.ts";

/** Says how the job ended. Throws unless it finished or was suspended. */
export function showOutcome(job: JobRecord, elapsedMs: number): void {
  const checkpoint = job.retained.at(-1)?.id;
  const totals = formatTotals(job.totals);
  switch (job.status) {
    case "FINISHED":
      note(`Job ${job.name} finished in ${formatElapsed(elapsedMs)}: ${totals}.`);
      return;
    case "SUSPENDED":
      note(
        `Job ${job.name} is suspended ${checkpoint ? `at checkpoint ${checkpoint}` : "with no checkpoint"}: ${totals}.`,
      );
      return;
    case "CANCELED":
      throw new Error(`job ${job.name} was canceled: ${totals}.`);
    default:
      throw new Error(`job ${job.name} failed: ${job.failure ? formatFailure(job.failure) : job.status}`);
  }
}

export function showOutputs({ id, outputs, totals }: JobRecord, amongOthers: boolean): void {
  const read = (folder: string): string => `belayer read ${quotePath(folder)}${amongOthers ? ` --job ${id}` : ""}`;
  for (const output of outputs) {
    if (totals.written > 0) note(`  results:  ${read(output)}`);
    else if (amongOthers) note(`  no results: any that are in ${quotePath(output)} are another job's`);
    if (totals.late > 0) note(`  late:     ${read(outputLayout.channel(output, "late"))}`);
    if (totals.rejected > 0) note(`  rejected: ${read(outputLayout.channel(output, "rejected"))}`);
  }
}
