import fs from "node:fs";
import { describe, expect, it } from "vitest";
import { parseLines, project, until } from "../support/cli.ts";
import { ndjson, withIds } from "../support/records.ts";
import { FAST, NO_INTERVAL } from "./jobs.ts";

/** Numbers the events of one key, so that a lost or repeated record, or stale state, shows. */
const NUMBERING = `import { buckets, files, job } from "belayer";
export default job("numbers", ({ params }) =>
  files<{ id: number }>(params.input, { watch: "watch" in params })
    .keyBy(() => "all")
    .process({ uid: "n", init: () => 0, onEvent(n, { id }, ctx) {
      ctx.emit({ id, n: n + 1 }); // line 6
      return n + 1;
    } })
    .to(buckets("out")));`;
const events = (from, to) => ndjson(withIds(from, to - from + 1));
const numbered = (count) => Array.from({ length: count }, (_, at) => ({ id: at + 1, n: at + 1 }));
const RUN = ["run", "job.ts", "--param", "input=in"];
const WATCH = [...RUN, "--param", "watch=1"];

function numbering(source = NUMBERING) {
  const made = project({ "job.ts": source, "in/1.ndjson": events(1, 3) });
  return { ...made, status: async () => JSON.parse((await made.belayer("status", "numbers", "--json")).stdout) };
}

/** Each record fills a batch, and holds the thread until some output is flagged. */
const HOGGING = `import { readdirSync } from "node:fs";
import { buckets, files, job } from "belayer";
const isFlagged = (dir: string) => readdirSync(dir, { recursive: true }).some((name) => name.includes("_SUCCESS"));
export default job("hog", ({ params }) =>
  files("in").map(() => {
    if (isFlagged(params.out)) return "after";
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
    return "before";
  }).to(buckets(params.out)));`;

describe("belayer run", () => {
  it("commits within a few batches, however long the job's code holds the thread", async () => {
    const input = ndjson(Array.from({ length: 25 }, () => ({ text: "x".repeat(120_000) })));
    const { belayer, dir, flagged } = project({ "job.ts": HOGGING, "in/1.ndjson": input, "out/.keep": "" });
    expect((await belayer("run", "job.ts", "--param", `out=${dir}/out`, ...FAST)).code).toBe(0);
    expect(flagged()).toHaveLength(25);
    expect(flagged()).toContain("after");
  });

  it("keeps a finished job finished, names each change, and goes on only with --resume or --fresh", async () => {
    const { belayer, write, flagged } = numbering();
    write("in/1.ndjson", `${events(1, 3)}{torn\n`);
    const first = await belayer(...RUN);
    expect(first).toMatchObject({
      code: 0,
      stdout: "",
      stderr: expect.stringContaining("3 written, 0 late, 1 rejected"),
    });

    write("job.ts", `// A comment is no change.\n${NUMBERING}`);
    expect(await belayer(...RUN, "-p", "2")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("already finished"),
    });

    write("in/2.ndjson", events(4, 5));
    const refused = await belayer(...RUN);
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/new input: .*2\.ndjson[\s\S]*--resume.*--fresh/),
    });
    expect((await belayer(...RUN, "--resume")).code).toBe(0);
    expect(flagged()).toEqual(numbered(5));

    write("job.ts", NUMBERING.replace("n: n + 1", "n: -1"));
    const changed = [...RUN, "--param", "extra=1", "--ship", "in/2.ndjson"];
    expect((await belayer(...changed)).stderr).toMatch(
      /job\.ts has changed\n.*extra was not given.*\n.*2\.ndjson is new/,
    );
    const fresh = await belayer(...changed, "--fresh");
    const [, id] = /belayer read out --job (\w+)/.exec(fresh.stderr) ?? [];
    expect(parseLines((await belayer("read", "out", "--job", id)).stdout)).toEqual(
      numbered(5).map(({ id }) => ({ id, n: -1 })),
    );
  });

  it("warns of a param that is given twice or never named, and of an output that an unknown job has used", async () => {
    const { belayer } = numbering();
    await belayer(...RUN);
    const again = ["--param", "input=elsewhere", "--param", "wach=1", "--data-dir", "other"];
    const { code, stderr } = await belayer("run", "job.ts", ...again, "--param", "input=in");
    expect(code).toBe(0);
    expect(stderr).toContain("ignoring --param input=elsewhere");
    expect(stderr).toContain('never names the param "wach"');
    expect(stderr).toMatch(/belayer read out --job \w+\n.*holds an unrelated job's results/);
  });

  it("refuses a second run of one job, and resumes after kill -9 at another parallelism", async () => {
    const { start, belayer, write, flagged, status } = numbering();
    const first = start(...WATCH, ...FAST);
    await until("the first output", () => flagged().length === 3);
    expect(await belayer(...WATCH)).toMatchObject({ code: 1, stderr: expect.stringContaining("already running") });
    write("in/2.ndjson", events(4, 6));
    await until("the first run to go on", () => flagged().length === 6);
    await first.kill();

    write("in/3.ndjson", events(7, 9));
    expect(await belayer(...WATCH, "-p", "2", "--until-idle")).toMatchObject({ code: 0 });
    expect(flagged()).toEqual(numbered(9));
    expect(await status()).toMatchObject({ status: "SUSPENDED", parallelism: 2, failovers: 0 });
  });

  it.each(["SIGINT", "SIGTERM"])("takes a checkpoint on %s, with a job's console on stderr", async (signal) => {
    const { start, flagged } = numbering(
      `console.log("loaded");${NUMBERING.replace("// line 6", 'console.log("saw", id);')}`,
    );
    const running = start(...WATCH, ...NO_INTERVAL);
    await until("the records to be read", () => running.stderr.includes("saw 3"));
    expect(flagged()).toEqual([]);
    expect(await running.kill(signal)).toMatchObject({
      code: 0,
      stdout: "",
      stderr: expect.stringContaining("suspended at"),
    });
    expect(flagged()).toEqual(numbered(3));
  });

  it("exits at once on a second Ctrl-C, though a task is in an endless loop", async () => {
    const { start } = numbering(
      NUMBERING.replace(
        "// line 6",
        'console.log("stuck"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);',
      ),
    );
    const running = start(...RUN);
    await until("the task to hang", () => running.stderr.includes("stuck"));
    void running.kill("SIGINT");
    await until("the first signal", () => running.stderr.includes("Taking a checkpoint"));
    // A signal that closely follows the first is taken for its echo, so it is sent until one counts.
    await until("the exit", () => void running.kill("SIGINT") || running.code !== undefined);
    expect(running.code).toBe(130);
  });

  it("prints each failover at the job's own line, and runs the mended job without asking", async () => {
    const { belayer, write, flagged } = numbering(
      NUMBERING.replace("// line 6", 'throw new RangeError("bad \\x1b[2J id");'),
    );
    write("belayer.yaml", "restart-strategy:\n  type: fixed-delay\n  fixed-delay:\n    attempts: 2\n    delay: 0 s\n");
    const { code, stderr } = await belayer(...RUN, "--config", "belayer.yaml");
    expect(code).toBe(1);
    expect(stderr.match(/failed: RangeError: .*bad \\x1b\[2J id.*\n +at onEvent \(job\.ts:6:\d+\)/g)).toHaveLength(3);
    expect(stderr).not.toMatch(/dist\/|node:internal/);
    write("job.ts", NUMBERING);
    expect((await belayer(...RUN)).code).toBe(0);
    expect(flagged()).toEqual(numbered(3));
  });

  it("gives up on an unreadable checkpoint after belayer.recovery.timeout, until a person discards it", async () => {
    const { belayer, flagged, status } = numbering();
    await belayer(...WATCH, "--until-idle");
    const [{ id, path }] = (await status()).checkpoints;
    fs.truncateSync(`${path}/_metadata`, 0);
    const stuck = await belayer(...WATCH, "--until-idle", "-D", "belayer.recovery.timeout=100 ms");
    expect(stuck).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`chk-${id}/_metadata is empty.*belayer discard`),
    });

    const asked = await belayer("discard", "numbers", String(id));
    expect(asked).toMatchObject({ code: 2, stdout: expect.stringMatching(/repeated:\n.*checkpoint=/) });
    expect(await status()).toMatchObject({ status: "RESTARTING", checkpoints: [{ id }] });
    expect((await belayer("discard", "numbers", String(id), "--yes")).code).toBe(0);
    expect((await belayer(...WATCH, "--until-idle")).code).toBe(0);
    expect(flagged()).toEqual([...numbered(3), ...numbered(3)]);
  });

  it("starts from a snapshot only in place of the unfinished job, and the same call again resumes", async () => {
    const { belayer, write, flagged, status } = numbering();
    await belayer(...WATCH, "--until-idle");
    const call = (from) => [...WATCH, "--until-idle", "--from", from];
    const { path } = (await status()).checkpoints[0];
    expect(await belayer(...call(path))).toMatchObject({ code: 1, stderr: expect.stringContaining("add --fresh") });
    expect(await belayer(...call("typo"), "--fresh")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("left as it is"),
    });
    expect((await belayer(...call(path), "--fresh")).code).toBe(0);
    write("in/2.ndjson", events(4, 5));
    expect((await belayer(...call(path))).stderr).toContain("Resuming");
    expect(flagged().sort((a, b) => a.id - b.id)).toEqual(numbered(5));
    expect((await belayer("list")).stdout).toMatch(/numbers +CANCELED.*\n.*numbers +SUSPENDED/);
  });

  it("previews results on stdout, and stores nothing", async () => {
    const { belayer, write, dir } = numbering(NUMBERING.replace("// line 6", 'console.log("saw", id);'));
    write("in/1.ndjson", `${events(1, 3)}{torn\n`);
    const { code, stdout, stderr } = await belayer(
      ...RUN,
      "--preview",
      "-p",
      "2",
      "-D",
      "execution.checkpointing.dir=chk",
    );
    expect([code, parseLines(stdout)]).toEqual([0, numbered(3)]);
    expect(stderr).toMatch(/saw 3[\s\S]*rejected: .*torn/);
    expect(fs.readdirSync(dir).sort()).toEqual(["in", "job.ts"]);
  });

  it("refuses an output that is a file or lies under one, and names the params that it was given", async () => {
    const { belayer } = project({
      "job.ts": `import { buckets, files, job } from "belayer";
      export default job("copy", ({ params }) => files("in").to(buckets(params.output)));`,
      "in/1.ndjson": "1\n",
      taken: "",
    });
    for (const [param, cause] of [
      ["output=taken", "taken is a file"],
      ["output=taken/out", "taken is a file"],
      ["ouput=out", "Given: ouput."],
    ]) {
      expect(await belayer("run", "job.ts", "--param", param)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(cause),
      });
    }
  });
});

describe("the CLI", () => {
  it.each([
    [["frobnicate"], 2, "unknown command"],
    [["run", "nowhere.ts"], 2, "nowhere.ts does not exist"],
    [[...RUN, "-p", "many"], 2, "many"],
    [["run", "exits.ts"], 1, "called process.exit(0)"],
    [["run", "hangs.ts"], 1, "never settles"],
    [["status", "numbers"], 1, "there is no job numbers"],
  ])("answers %j with exit %i and a message with no stack, and makes no data folder", async (args, code, message) => {
    const { belayer, write, dir } = numbering();
    write("exits.ts", "process.exit(0);");
    write("hangs.ts", 'import { job } from "belayer"; export default job("j", () => new Promise(() => {}));');
    const call = await belayer(...args);
    expect(call).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
    expect(call.stderr).not.toMatch(/dist\/|node:internal/);
    expect(fs.existsSync(`${dir}/.belayer`)).toBe(false);
  });
});
