import { requireEqual, step } from "../demo/report.ts";
import { scratch } from "../demo/scratch.ts";
import { WatchedJob } from "../demo/watched-job.ts";
import { plainAlerts } from "./plain.ts";
import { sampleFiles } from "./sample.ts";

const output = scratch("alerts");
const files = sampleFiles();
const expected = plainAlerts(files);
const job = new WatchedJob("silent-devices", { output });

step(`Delivering ${files.length} files of heartbeats. Three devices pause, and one's clock jumps to 2099.`);
await job.runWithKills(files);
const rejected = await job.read(`${output}/_rejected`);
console.log(
  `   ${(await job.read(output)).length} alerts so far. ${rejected.length} heartbeats from 2099 were rejected.`,
);

step("Night falls: every device stops, and the job parks. Moving the clock a quarter of an hour on.");
const running = await job.runUntilParked();
job.moveClock(15);
await running.until("the alerts", async () => (await job.read(output)).length >= expected.length);
await running.kill();
requireEqual("alerts", await job.read(output), expected, { show: true });
