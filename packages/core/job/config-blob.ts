import { toBytes, toText } from "../json.ts";
import type { Ports } from "../ports.ts";
import { readBlob } from "../storage/blobs.ts";
import { FORMAT_VERSION, requireKnownFormat } from "../storage/format.ts";
import type { Submission } from "./submission.ts";

/** What a job was submitted with, beside its code. */
export type ConfigBlob = {
  /** Every key under its current name, after all overrides. */
  readonly effective: Readonly<Record<string, string>>;
  readonly params: Readonly<Record<string, string>>;
  /** Where the job's relative paths start. */
  readonly base: string;
  /** The job's file on the machine that submitted it. */
  readonly file: string;
};

export function encodeConfigBlob(config: ConfigBlob): Uint8Array {
  const params = Object.fromEntries(Object.entries(config.params).sort(([a], [b]) => (a < b ? -1 : 1)));
  return toBytes(JSON.stringify({ format: FORMAT_VERSION, ...config, params }));
}

export async function readConfigBlob(
  ports: Pick<Ports, "store" | "root">,
  { config }: Pick<Submission, "config">,
): Promise<ConfigBlob> {
  const stored = JSON.parse(toText(await readBlob(ports, config))) as ConfigBlob & { format: unknown };
  requireKnownFormat(`the configuration blob ${config}`, stored.format);
  return stored;
}
