import fs from "node:fs";
import path from "node:path";
import { CLI, node, type Running } from "../demo/process.ts";
import { step } from "../demo/report.ts";
import { scratch } from "../demo/scratch.ts";
import { plainCount, type Row } from "./plain-count.ts";
import { writeSample } from "./sample.ts";
import { showBeside, shown } from "./table.ts";

// `npm start [-- FILE]`, from the checkout's root: runs the example, kills it midway, resumes it, and checks the result.

const EXAMPLE = "packages/examples/access-log";
const [dataDir, output] = [scratch("data"), scratch("out")];

try {
  await demonstrate(process.argv.slice(2));
} catch (error) {
  console.error(`\n${(error as Error).message}`);
  process.exitCode = 1;
}

async function demonstrate(args: readonly string[]): Promise<void> {
  const log = logOf(args);
  step(`Counting ${args.length > 0 ? log : "a generated access log"} with a plain loop, for comparison.`);
  const { size } = fs.statSync(log);
  const expected = await plainCount(log).catch((error: Error) => {
    throw new Error(`${log} cannot be read to its end: ${error.message}.`);
  });
  if (expected.hits === 0) {
    throw new Error(
      `${log} has no line in the common or the combined log format, such as:\n` +
        '192.0.2.1 - - [06/Jan/2025:13:55:36 +0000] "GET / HTTP/1.1" 200 2326',
    );
  }
  console.log(`   Hits: ${shown(expected.hits)}. Out of order by up to ${shown(expected.disorderMs / 1000)} s.`);

  const params = { input: log, output, lateness: `${expected.disorderMs + 1000} ms` };
  const call = [
    ...["run", `${EXAMPLE}/halting-job.ts`, "--data-dir", dataDir, "-D", "restart-strategy.type=disable"],
    ...Object.entries(params).flatMap(([name, value]) => ["--param", `${name}=${value}`]),
  ];
  step(`Running ${EXAMPLE}/job.ts: hits and bytes per hour and status.`);
  await killMidway(call, Math.ceil(expected.hits / 2));
  step("Running it again.");
  const resumed = await belayer(call);
  for (const line of resumed.stderr.split("\n").filter((line) => /^\S/.test(line))) console.log(`   ${line}`);

  step("Reading the committed output.\n");
  const { stdout } = await belayer(["read", output]);
  const found = stdout.split("\n").flatMap((line) => (line === "" ? [] : (JSON.parse(line) as Row)));
  showBeside(found, expected.rows);
  if (canonical(found) !== canonical(expected.rows)) {
    const grew = fs.statSync(log).size !== size;
    throw new Error(grew ? "The log changed while it was read. Try a copy of it." : "The two results DIFFER.");
  }
  console.log(
    `\nEvery hourly row is equal (${shown(found.length)} of them): nothing was lost, and nothing counted twice.`,
  );
  console.log(`\nNext: node ${CLI} run ${EXAMPLE}/job.ts --param input=YOUR.log --param output=out --preview`);
}

function logOf([given, ...more]: readonly string[]): string {
  if (more.length > 0 || given === "--help" || given === "-h") throw new Error("Usage: npm start [-- ACCESS_LOG]");
  if (given === undefined) {
    writeSample(scratch("access.log"));
    return scratch("access.log");
  }
  // npm runs scripts in the package's root, and this is where the person stands.
  const log = path.resolve(process.env.INIT_CWD ?? ".", given);
  const stats = fs.statSync(log, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Error(`${log} ${stats ? "is not a file" : "does not exist"}. Give one access log.`);
  return log;
}

async function killMidway(call: readonly string[], haltAt: number): Promise<void> {
  const running = node([CLI, ...call, "-D", "execution.checkpointing.interval=100 ms"], { HALT_AT: String(haltAt) });
  // A person's log may be of any length, and the wait ends if the job does.
  const patienceMs = Number.POSITIVE_INFINITY;
  await running.until("the job to reach the middle of the log", () => /^halted$/m.test(running.stderr), { patienceMs });
  await running.kill();
  const { stdout } = await belayer(["status", "access-log", "--data-dir", dataDir, "--json"]);
  const { checkpoints, totals } = JSON.parse(stdout) as { checkpoints: { id: number }[]; totals: { read: number } };
  const kept =
    totals.read > 0
      ? `Checkpoint ${checkpoints.at(-1)?.id} holds the first ${shown(totals.read)} lines.`
      : "That came before its first checkpoint.";
  console.log(`   kill -9 at hit ${shown(haltAt)}. ${kept}`);
}

function belayer(args: readonly string[]): Promise<Running> {
  return node([CLI, ...args], { HALT_AT: "0" }).succeed();
}

function canonical(rows: readonly Row[]): string {
  return rows
    .map(({ hour, status, hits, bytes }) => `${hour} ${status} ${hits} ${bytes}`)
    .sort()
    .join("\n");
}
