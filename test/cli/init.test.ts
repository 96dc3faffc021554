import fs from "node:fs";
import { describe, expect, it } from "vitest";
import { project } from "../support/cli.ts";

describe("belayer init", () => {
  it("makes a job that runs, adds only what is missing to a package.json, and overwrites nothing", async () => {
    const manifest = { name: "mine", scripts: { test: "jest" }, devDependencies: { belayer: "1", vitest: "3" } };
    const { belayer, dir, flagged, write } = project({
      "package.json": JSON.stringify(manifest),
      ".gitignore": "mine",
    });
    const read = (name) => fs.readFileSync(`${dir}/${name}`, "utf8");
    expect((await belayer("init")).code).toBe(0);
    const merged = JSON.parse(read("package.json"));
    expect(merged).toMatchObject(manifest);
    expect([merged.dependencies, read(".gitignore")]).toEqual([{}, "mine"]);

    await belayer(...merged.scripts.start.split(" ").slice(1));
    expect(flagged("output")).toContainEqual({ user: "ada", minute: "2025-01-06T09:00:00.000Z", bytes: 640 });

    write("job.ts", "edited");
    expect(await belayer("init")).toMatchObject({ code: 1, stderr: expect.stringContaining("already has job.ts") });
    expect(read("job.ts")).toBe("edited");
  });
});
