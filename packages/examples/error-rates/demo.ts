import { requireEqual, step } from "../demo/report.ts";
import { scratch } from "../demo/scratch.ts";
import { WatchedJob } from "../demo/watched-job.ts";
import { plainRates } from "./plain.ts";
import { newFiles, oldFiles, SINCE } from "./sample.ts";

const [rates, alerts] = [scratch("rates"), scratch("alerts")];
const files = newFiles();
const expected = plainRates(files);
const job = new WatchedJob("error-rates", { since: SINCE, rates, alerts });

step(`Delivering ${files.length} overlapping gzip files from three nodes, into a folder with three years of logs.`);
job.deliver(oldFiles());
await job.runWithKills(files);
console.log(`   ${(await job.read(rates)).length} of ${expected.rates.length} rates are committed when traffic stops.`);

step("Moving the clock half an hour on. No file has come.");
job.moveClock(30);
await job.runUntilIdle();
requireEqual("rates", await job.read(rates), expected.rates);
requireEqual("alerts", await job.read(alerts), expected.alerts, { show: true });

step("Checking that onCommit paged each alert.");
const pages = new Set(job.printed.match(/^PAGE \S+ \S+/gm));
const due = expected.alerts.map(({ balancer, minute }) => ({ page: `PAGE ${balancer} ${minute}` }));
requireEqual(
  "pages",
  [...pages].map((page) => ({ page })),
  due,
);
