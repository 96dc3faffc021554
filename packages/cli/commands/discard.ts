import type { Command } from "commander";
import { examples, type TargetFlags, withTargetOptions } from "../options.ts";

export function addDiscard(program: Command): void {
  withTargetOptions(program.command("discard").description("give up a checkpoint that cannot be read"))
    .argument("<job>", "its id or name")
    .argument("<checkpoint>", "the checkpoint's number")
    .option("--yes", "do it; without this, only say which output would be repeated")
    .addHelpText("after", examples("belayer discard access-log 41", "belayer discard access-log 41 --yes"))
    .action(async (job: string, checkpoint: string, flags: TargetFlags & { yes?: boolean }) =>
      (await import("../operate/discard.ts")).discard(job, checkpoint, flags),
    );
}
