import fs from "node:fs";
import { seeded } from "../demo/sample.ts";

const LINES = 100_000;
const START = Date.UTC(2025, 0, 6);
const STEP_MS = 2500;
const MAX_DELAY_MS = 30_000;
const LINES_PER_TORN_LINE = 40_000;
const STATUSES = [200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 304, 304, 304, 301, 404, 404, 500];
const PATHS = ["/", "/pricing", "/docs/start", "/docs/windows", "/static/app.js", "/api/search?q=checkpoint"];

/** Three days of a made-up site, a little out of order and with two torn lines, the same every time. */
export function writeSample(file: string): void {
  const below = seeded(1);
  const lines = Array.from({ length: LINES }, (_, index) => {
    const [, day, month, year, clock] = new Date(START + index * STEP_MS + below(MAX_DELAY_MS))
      .toUTCString()
      .split(" ");
    const status = STATUSES[below(STATUSES.length)];
    const request = `"GET ${PATHS[below(PATHS.length)]} HTTP/1.1" ${status} ${status === 304 ? "-" : 200 + below(40_000)}`;
    const line = `192.0.2.${below(255)} - - [${day}/${month}/${year}:${clock} +0000] ${request} "-" "Mozilla/5.0"`;
    return (index + 1) % LINES_PER_TORN_LINE === 0 ? line.slice(0, 50) : line;
  });
  fs.writeFileSync(file, `${lines.join("\n")}\n`);
}
