import type { Command } from "commander";
import { examples, jsonOption, type TargetFlags, withTargetOptions } from "../options.ts";

export function addList(program: Command): void {
  withTargetOptions(program.command("list").description("list the jobs, oldest first"))
    .addOption(jsonOption())
    .addHelpText("after", examples("belayer list", "belayer list --data-dir /var/lib/belayer --json"))
    .action(async (flags: TargetFlags & { json?: boolean }) => (await import("../operate/report.ts")).list(flags));
}
