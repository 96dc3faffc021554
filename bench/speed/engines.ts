import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { type Started, start } from "./processes.ts";

export interface Bench {
  /** An empty folder. */
  readonly scratch: string;
  /** Holds `checks/jobs/window-count.ts`, and in `peer/flink/` the same job for Flink with its scripts. */
  readonly shared: string;
  readonly repeats: number;
}

export interface Contender {
  readonly name: string;
  /** Keeps all that it stores under `folder`. */
  start(input: string, folder: string): Started;
  /** The files that hold its committed output. */
  parts(folder: string): string[];
}

function filesUnder(folder: string): string[] {
  if (!fs.existsSync(folder)) return [];
  return fs.readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => path.join(folder, name));
}

const isPart = (file: string): boolean => path.basename(file).startsWith("part-");

interface Call {
  readonly job: string;
  readonly parallelism: number;
  readonly interval: string;
}

export function startBelayer({ job, parallelism, interval }: Call, input: string, folder: string): Started {
  return start(process.execPath, [
    ...["dist/cli.js", "run", job, "--data-dir", `${folder}/data`],
    ...["-p", String(parallelism), "-D", `execution.checkpointing.interval=${interval}`],
    ...["--param", `input=${input}`, "--param", `output=${folder}/out`],
  ]);
}

export function belayer({ shared }: Bench, parallelism: number, interval = "1 s"): Contender {
  const job = path.join(shared, "checks/jobs/window-count.ts");
  return {
    name: `Belayer -p ${parallelism}${interval === "0" ? ", no checkpoints" : ""}`,
    start: (input, folder) => startBelayer({ job, parallelism, interval }, input, folder),
    parts: (folder) =>
      filesUnder(`${folder}/out`).filter((file) => isPart(file) && fs.existsSync(`${path.dirname(file)}/_SUCCESS`)),
  };
}

export interface Peer {
  readonly home: string;
  readonly script: string;
  readonly jar: string;
}

/** Installs Flink and compiles its job, so that neither is timed. */
export function preparePeer({ shared }: Bench): Peer {
  const run = (script: string, argument: string, env: NodeJS.ProcessEnv): string =>
    execFileSync(script, [argument], { encoding: "utf8", env: { ...process.env, ...env } }).trim();
  const script = path.join(shared, "peer/flink/run.sh");
  const home = process.env.FLINK_HOME ?? run(path.join(shared, "peer/flink/install.sh"), ".cache/flink-peer", {});
  return { home, script, jar: run(script, "--jar", { FLINK_HOME: home }) };
}

export function flink({ home, script }: Peer, parallelism: number, javaOptions: string): Contender {
  return {
    name: `Flink -p ${parallelism} ${javaOptions}`,
    start: (input, folder) =>
      start(script, [input, `${folder}/out`, String(parallelism), "1000"], {
        FLINK_HOME: home,
        JAVA_OPTS: javaOptions,
      }),
    // What Flink has not committed has a hidden name.
    parts: (folder) => filesUnder(`${folder}/out`).filter(isPart),
  };
}
