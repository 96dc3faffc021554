import { createFullClient } from "../../packages/client/client.ts";
import { type project, until } from "./cli.ts";

/** Starts `belayer serve` on a free port, in a project's folder. */
export async function serve(home: ReturnType<typeof project>, ...flags: string[]) {
  const call = home.start("serve", "--port", "0", ...flags);
  await until("serve to listen", () => call.stdout.endsWith("\n") || call.code !== undefined);
  if (call.code !== undefined) throw new Error(`serve ended: ${call.stderr}`);
  const url = call.stdout.trim();
  return { call, url, client: createFullClient({ url }) };
}

interface Variant {
  name?: string;
  /** Statements that run for each hit, and an expression for the `code` field of its result. */
  onHit?: string;
  code?: string;
}

/** A job that follows `params.input` and numbers each user's hits. */
export function numberingJob({ name = "numbering", onHit = "", code = '"old"' }: Variant = {}): string {
  return `import fs from "node:fs";
import { buckets, files, job } from "belayer";

export default job(${JSON.stringify(name)}, ({ params, shipped }) =>
  files(params.input, { watch: true })
    .keyBy((hit) => hit.user)
    .process({
      uid: "seen",
      init: () => 0,
      onEvent(seen, hit, ctx) {
        ${onHit}
        ctx.emit({ id: hit.id, n: seen + 1, code: ${code} });
        return seen + 1;
      },
    })
    .to(buckets(params.output)),
);
`;
}

export const NUMBERING_PARAMS = ["--param", "input=in", "--param", "output=out"];

export { hits } from "./hits.ts";

/** What the job gives for consecutive batches, each written by the code of that name. */
export function numbered(...codes: string[]) {
  const ids = Array.from({ length: codes.length * 6 }, (_, id) => id);
  return ids.map((id) => ({ id, n: Math.floor(id / 3) + 1, code: codes[Math.floor(id / 6)] }));
}

export function byId(records: unknown[]): unknown[] {
  return (records as { id: number }[]).toSorted((a, b) => a.id - b.id);
}
