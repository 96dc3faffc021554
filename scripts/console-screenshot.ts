// Makes docs/console.png: a real job under `belayer serve`, fed made-up calls for two minutes, with one failure on the way.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "../test/suites/console/browser.ts";
import { Site } from "../test/suites/console/site.ts";

const SECONDS = 120;
const CALLS_PER_SECOND = 4000;
const SAVEPOINT_AT_S = 85;
const FAILURE_AT_S = 42;
const WIDTH_PX = 1280;
const MAX_BYTES = 250_000;

function calls(second: number): (object | string)[] {
  const now = Date.now();
  const made = Array.from({ length: CALLS_PER_SECOND }, (_, index) => ({
    time: now - CALLS_PER_SECOND / 10 + Math.floor(index / 10),
    customer: `customer-${(index * 7919 + second * 104_729) % (500 + second * 25)}`,
    tokens: (index * 31) % 97,
  }));
  return second % 25 === 0 ? [...made, { time: now - 60_000, customer: "customer-1", tokens: 5 }, '{"time":17'] : made;
}

/** The record that fails is read again after the restart, so the job notes in a file that it has failed. */
function failingOnce(code: string, note: string): string {
  const file = JSON.stringify(note);
  const guard = `if (call.fail && fs.existsSync(${file})) return false; if (call.fail) fs.writeFileSync(${file}, "");`;
  return `import fs from "node:fs";\n${code.replace("if (call.fail)", (test) => `${guard} ${test}`)}`;
}

const browser = await launch();
const site = new Site();
try {
  const server = await site.serve(["serve", "--port", "0"]);
  const job = site.job("calls", "usage-billing", (code) => failingOnce(code, path.join(site.dir, "has-failed")));
  const id = await site.submit(server, ...job, "-p", "2", "-D", "execution.checkpointing.interval=5s");
  const page = await browser.newPage({ viewport: { width: WIDTH_PX, height: 600 } });
  await page.goto(`${server.url}/#/jobs/${id}`);
  for (let second = 0; second < SECONDS; second++) {
    site.feed("calls", calls(second));
    if (second === FAILURE_AT_S) site.feed("calls", [{ time: Date.now(), fail: "no price list" }]);
    if (second === SAVEPOINT_AT_S) await server.client.savepoint(id);
    await sleep(1000);
  }
  if ((await page.locator("body").innerText()).includes(site.dir)) throw new Error("the page shows a local path.");
  const timeline = await page.getByRole("region", { name: "Checkpoint timeline" }).boundingBox();
  if (!timeline) throw new Error("the page shows no timeline.");
  const clip = { x: 0, y: 0, width: WIDTH_PX, height: timeline.y + timeline.height + 13 };
  const picture = await page.screenshot({ fullPage: true, clip });
  if (picture.length > MAX_BYTES) throw new Error(`the picture has ${picture.length} bytes, over ${MAX_BYTES}.`);
  fs.writeFileSync("docs/console.png", picture);
} finally {
  await browser.close();
  await site.close();
}
