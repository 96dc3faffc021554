import type { Command } from "commander";
import { examples, jsonOption, withUnusedDataDir } from "../options.ts";

const PATH = "a savepoint, a checkpoint, or a job's checkpoint folder";

export function addInspect(program: Command): void {
  withUnusedDataDir(program.command("inspect"))
    .description("show a snapshot's operators and keys, or one key's state")
    .argument("<path>", PATH)
    .option("--key <key>", "show what each operator holds for this key")
    .addOption(jsonOption())
    .addHelpText("after", examples("belayer inspect /backup/savepoint-4f2a1c --key alice"))
    .action(async (path: string, flags: { key?: string; json?: boolean }) =>
      (await import("../operate/snapshot.ts")).inspect(path, flags),
    );
}

export function addVerify(program: Command): void {
  withUnusedDataDir(program.command("verify"))
    .description("check every byte of a snapshot against its checksums")
    .argument("<path>", PATH)
    .addOption(jsonOption())
    .addHelpText("after", examples("belayer verify /backup/savepoint-4f2a1c"))
    .action(async (path: string, flags: { json?: boolean }) =>
      (await import("../operate/snapshot.ts")).verify(path, flags),
    );
}
