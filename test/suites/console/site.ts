import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createFullClient, type FullClient, type JobView } from "../../../packages/client/client.ts";

// A scratch folder in which the built CLI runs real jobs, for the tests and for the README's screenshot.

export interface Command {
  /** Everything that it has printed. */
  output: string;
  readonly exit: Promise<number | null>;
  end(signal?: NodeJS.Signals): Promise<number | null>;
}

export interface Server extends Command {
  readonly url: string;
  readonly client: FullClient;
}

const CLI = path.resolve("dist/cli.js");
const JOB = path.resolve("test/suites/console/job.ts");
const PATIENCE_MS = 40_000;

export class Site {
  readonly dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "belayer-console-")));
  private readonly commands: Command[] = [];
  private files = 0;

  start(...args: string[]): Command {
    const env = { ...process.env, BELAYER_TOKEN: undefined };
    const child = spawn(process.execPath, [CLI, ...args], { cwd: this.dir, env });
    const exit = new Promise<number | null>((resolve) => child.on("close", resolve));
    const end = (signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> => {
      child.kill(signal);
      return exit;
    };
    const command = { output: "", exit, end };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (command.output += chunk));
    this.commands.push(command);
    return command;
  }

  /** Any command that serves the console. */
  async serve(args: readonly string[], token?: string): Promise<Server> {
    const command = this.start(...args, ...(token ? ["--token", token] : []));
    const address = /^(?:Console: )?(http:\/\/127\.0\.0\.1:\d+)\n/m;
    const url = await waitFor(`the URL of ${args[0]}`, () => address.exec(command.output)?.[1]);
    return Object.assign(command, { url, client: createFullClient({ url, token }) });
  }

  /** Writes a job that watches the folder `in/FOLDER`, and gives the arguments that run it. */
  job(folder: string, name = folder, edit = (code: string): string => code): string[] {
    const code = fs.readFileSync(JOB, "utf8").replace('"usage-billing"', () => JSON.stringify(name));
    fs.writeFileSync(path.join(this.dir, `${folder}.ts`), edit(code));
    fs.mkdirSync(path.join(this.dir, "in", folder), { recursive: true });
    return [`${folder}.ts`, "--param", `input=in/${folder}`, "--param", `output=out/${folder}`];
  }

  async submit(server: Server, ...args: string[]): Promise<string> {
    const command = this.start("submit", "--url", server.url, "-D", "execution.checkpointing.interval=1s", ...args);
    await command.exit;
    const id = /^[0-9a-f]{32}$/m.exec(command.output)?.[0];
    if (!id) throw new Error(`submit printed no id: ${command.output}`);
    return id;
  }

  /** A string is written as it is, so that it can be a broken line. */
  feed(folder: string, records: readonly (object | string)[]): void {
    const lines = records.map((record) => `${typeof record === "string" ? record : JSON.stringify(record)}\n`);
    const [partial, input] = [path.join(this.dir, ".partial"), path.join(this.dir, "in", folder)];
    fs.mkdirSync(input, { recursive: true });
    fs.writeFileSync(partial, lines.join(""));
    fs.renameSync(partial, path.join(input, `${String(++this.files).padStart(6, "0")}.ndjson`));
  }

  /** Damages a parked job's checkpoint, and wakes the job with new input. Resolves to the damaged file. */
  async damage(server: Server, id: string, folder: string): Promise<string> {
    const { checkpoints } = await jobWhen(server, id, (job) => job.parked && job.totals.written > 0);
    const file = path.join(checkpoints.at(-1)?.path as string, "_metadata");
    fs.writeFileSync(file, "damaged");
    this.feed(folder, [{ time: Date.now(), customer: "wake", tokens: 1 }]);
    await jobWhen(server, id, (job) => job.unreadable !== null);
    return file;
  }

  async close(): Promise<void> {
    await Promise.all(this.commands.map((command) => command.end()));
    fs.rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

export function jobWhen({ client }: Server, id: string, holds: (job: JobView) => boolean): Promise<JobView> {
  return waitFor(`${holds}`, () => client.job(id).then((job) => (holds(job) ? job : undefined)));
}

async function waitFor<T>(what: string, look: () => T | undefined | Promise<T | undefined>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const found = await look();
    if (found !== undefined) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}
