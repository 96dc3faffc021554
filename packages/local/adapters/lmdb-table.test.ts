import fs from "node:fs";
import { expect, it } from "vitest";
import { tableContract } from "../../../test/contracts/table.ts";
import { scratchFolders } from "../../../test/support/scratch.ts";
import { lmdbTable } from "./lmdb-table.ts";
import { relayedTable } from "./table-relay.ts";

const newFolder = scratchFolders();
const dir = `${newFolder()}/.belayer/with.dot`;
const key = { partition: "p", sort: "s" };

tableContract("LMDB", () => lmdbTable(dir));
tableContract("LMDB through the workers' relay", () => {
  lmdbTable(dir);
  return relayedTable(dir);
});

it("touches the disk only when it is first used", async () => {
  const folder = `${newFolder()}/table`;
  const table = lmdbTable(folder);
  expect(fs.existsSync(folder)).toBe(false);
  await table.put(key, { a: 1 });
  expect(await lmdbTable(folder).get(key)).toEqual({ a: 1 });
});

it("names a folder that it cannot open, and opens it once that is mended", async () => {
  const folder = `${newFolder()}/table`;
  fs.writeFileSync(folder, "in the way");
  const table = lmdbTable(folder);
  await expect(table.get(key)).rejects.toThrow(`cannot use the table in ${folder}`);
  fs.rmSync(folder);
  expect(await table.get(key)).toBeUndefined();
});
