import { toBytes, toText } from "../bytes.ts";
import { Unrecoverable } from "../errors.ts";

/** The version of every stored format that this release writes. */
export const FORMAT_VERSION = 1;

/** Refuses what a later release wrote, rather than misread it. */
export function requireKnownFormat(what: string, version: unknown): void {
  if (typeof version === "number" && version > FORMAT_VERSION) {
    throw new Unrecoverable(
      `${what} has format version ${version}, and this release reads up to ${FORMAT_VERSION}. Upgrade Belayer.`,
    );
  }
}

/** JSON with the format version as its first field. */
export function encodeStored(content: object): Uint8Array {
  return toBytes(JSON.stringify({ format: FORMAT_VERSION, ...content }));
}

export function decodeStored<T>(what: string, bytes: Uint8Array): T {
  const stored = JSON.parse(toText(bytes)) as T & { readonly format?: unknown };
  requireKnownFormat(what, stored.format);
  return stored;
}
