import type { Command } from "commander";
import { examples, jsonOption, type TargetFlags, withTargetOptions } from "../options.ts";

export function addStatus(program: Command): void {
  withTargetOptions(program.command("status").description("show a job's state, checkpoints and last failure"))
    .argument("<job>", "its id or name")
    .addOption(jsonOption())
    .addHelpText("after", examples("belayer status access-log", "belayer status access-log --json"))
    .action(async (job: string, flags: TargetFlags & { json?: boolean }) =>
      (await import("../operate/report.ts")).status(job, flags),
    );
}
