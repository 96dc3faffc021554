import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { diskStore } from "../packages/local/adapters/disk-store.ts";
import { A, B, outputWriter } from "./support/buckets.ts";
import { project, ROOT, startNode } from "./support/cli.ts";

// Each demonstration kills its job twice, and fails unless the results equal its plain computation's.

test.each([
  [
    "usage-billing",
    ["6 invoices", "6 rows in DuckDB", "6 rows in the table"],
    "Rejected 3 events: stranger has no plan",
  ],
  ["error-rates", ["240 rates", "4 alerts", "4 pages"], "206 of 240 rates are committed when traffic stops"],
  ["silent-devices", ["14 alerts"], "3 alerts so far. 70 heartbeats from 2099 were rejected"],
])("the example %s is right after kill -9, with no record late", async (name, equal, also) => {
  const { code, stdout, stderr } = await startNode([`dist/examples/${name}.js`], ROOT).done;
  expect([code, stderr]).toEqual([0, ""]);
  expect([...stdout.matchAll(/All (.*) equal the plain/g)].map(([, what]) => what)).toEqual(equal);
  expect(stdout).toMatch(/kill -9.*kill -9.* 0 late/s);
  expect(stdout).toContain(also);
});

/** Preloaded, it kills its process just before the `NTH` statement that begins with `STATEMENT`. */
const KILLER = `const { prototype } = require(${JSON.stringify(`${ROOT}node_modules/@duckdb/node-api`)}).DuckDBConnection;
const { run } = prototype;
let seen = 0;
prototype.run = function (sql, ...rest) {
  if (sql.startsWith(process.env.STATEMENT) && ++seen === Number(process.env.NTH)) process.kill(process.pid, "SIGKILL");
  return run.call(this, sql, ...rest);
};`;

test("the billing consumer loads each row once, though it is killed within buckets and the job is upgraded", async () => {
  const { dir } = project({ "killer.cjs": KILLER });
  const out = outputWriter(diskStore(), `${dir}/out`);
  const [buckets, rowsEach] = [6, 4];
  for (let id = 1; id <= buckets; id++) {
    const rows = Array.from({ length: rowsEach }, (_, units) => ({
      month: `${id}`,
      customer: "a",
      plan: "b",
      units,
      cents: 1,
    }));
    await out.commit(id < 4 ? B : A, id, [rows], { lineage: B });
  }
  const consumer = [`${ROOT}dist/examples/billing-consumer.js`, "out", "billing.duckdb"];
  // Each run loads one bucket, and dies in the next: among its rows, before its cursor, and before its commit.
  for (const [STATEMENT, nth] of [
    ["INSERT INTO invoices", rowsEach + 2],
    ["INSERT OR REPLACE INTO progress", 2],
    ["COMMIT", 2],
  ]) {
    const killed = await startNode(["--require", "./killer.cjs", ...consumer], dir, { STATEMENT, NTH: `${nth}` }).done;
    expect(killed).toMatchObject({ code: null, stdout: expect.stringMatching(/^loaded \S+\n$/) });
  }
  expect((await startNode(consumer, dir).done).code).toBe(0);
  const database = await (await DuckDBInstance.create(`${dir}/billing.duckdb`)).connect();
  const counted = await database.runAndReadAll(
    "SELECT count(*)::INT, count(DISTINCT (month, units))::INT FROM invoices",
  );
  expect(counted.getRows()).toEqual([[buckets * rowsEach, buckets * rowsEach]]);
});
