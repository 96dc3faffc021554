import fs from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";
import { node } from "../demo/process.ts";
import { type Row, requireEqual, step } from "../demo/report.ts";
import { scratch } from "../demo/scratch.ts";
import { WatchedJob } from "../demo/watched-job.ts";
import { plainInvoices } from "./plain.ts";
import { PLANS, sampleFiles } from "./sample.ts";

const [plans, output, database] = [scratch("plans.json"), scratch("invoices"), scratch("billing.duckdb")];
const files = sampleFiles();
const expected = plainInvoices(files);
fs.writeFileSync(plans, JSON.stringify(PLANS));
const job = new WatchedJob("usage-billing", { output }, ["--ship", plans]);

step(`Delivering ${files.length} files of usage events, with repeats, across a daylight-saving change.`);
await job.runWithKills(files);
requireEqual("invoices", await job.read(output), expected, { show: true });
const reasons = (await job.read(`${output}/_rejected`)).map(({ reason }) => reason);
console.log(`   Rejected ${reasons.length} events: ${[...new Set(reasons)].join(", ")}.`);

step("Querying the output with the SQL from `belayer ddl`.");
requireEqual(
  "rows in DuckDB",
  await query(":memory:", await job.belayer("ddl", output, "--engine", "duckdb")),
  expected,
);

step("Loading a database table with consumer.ts, which is killed after its first bucket and started again.");
const consume = ["dist/examples/billing-consumer.js", output, database];
const consumer = node(consume);
await consumer.until("a bucket", () => consumer.stdout.includes("loaded"));
await consumer.kill();
await node(consume).succeed();
requireEqual("rows in the table", await query(database, "SELECT * FROM invoices"), expected);

async function query(file: string, sql: string): Promise<Row[]> {
  const connection = await (await DuckDBInstance.create(file)).connect();
  const rows = (await connection.runAndReadAll(sql)).getRowObjectsJS();
  return rows.map((row) => ({ ...row, units: Number(row.units), cents: Number(row.cents) }));
}
