import { mapConcurrently } from "../../../core/concurrency.ts";
import type { ShardCursor, Streams } from "../../../core/ports.ts";
import { HOUR_MS } from "../../../core/units.ts";
import type { SourcePorts, Split } from "../connector.ts";
import { cursorOf, type ShardPosition } from "./position.ts";

const MAX_PAGES = 3;
const SHARDS_AT_ONCE = 16;
const RECENT_MS = 15 * 60_000;

/** Kinesis keeps records for a day at least. */
const REFRESH_AFTER_MS = 12 * HOUR_MS;

export type ShardsProbe = {
  readonly kind: "shards";
  readonly stream: string;
  /** Each shard's last sequence number, or if it has none, where it starts. */
  readonly shards: readonly (readonly [id: string, from: string | number])[];
  /** A tick cannot record that a shard was empty. So the job wakes to do it, before that looks like expiry. */
  readonly refreshAt: number;
};

/** Shard ids rise, so a reshard shows as one past `newest`. */
export type ReshardProbe = { readonly kind: "reshard"; readonly stream: string; readonly newest: string };

export function shardsProbe(stream: string, splits: readonly Split<ShardPosition>[]): ShardsProbe | undefined {
  if (splits.length === 0) return undefined;
  return {
    kind: "shards",
    stream,
    shards: splits.map(({ id, position }) => [id, position.sequence ?? position.start]),
    refreshAt: Math.min(...splits.map(({ position }) => position.owedFrom)) + REFRESH_AFTER_MS,
  };
}

export async function wasResharded({ stream, newest }: ReshardProbe, streams: Streams): Promise<boolean> {
  return (await streams.shards(stream)).some(({ id }) => id > newest);
}

export async function shardsHaveNews(probe: ShardsProbe, { streams, clock }: SourcePorts): Promise<boolean> {
  let news = clock.now() >= probe.refreshAt;
  await mapConcurrently(probe.shards, SHARDS_AT_ONCE, async ([id, from]) => {
    if (news) return;
    const sequence = typeof from === "string" && from !== "earliest" ? from : undefined;
    const start = typeof from === "number" ? from : "earliest";
    const look = async (cursor: ShardCursor): Promise<boolean | undefined> => {
      const nextPage = streams.open(probe.stream, id, cursor);
      for (let pages = 0; pages < MAX_PAGES; pages++) {
        const { records, closed, behindMs } = await nextPage(1);
        // A record at or before the position means that the recent minutes reach back past it.
        if (records.some((record) => BigInt(record.sequence) <= BigInt(sequence ?? -1))) return false;
        if (closed || records.length > 0) return true;
        if (behindMs === 0) return false;
      }
      return undefined;
    };
    // Hours of emptiness take many pages to cross. Earlier ticks have seen all but their last minutes.
    const recent = Math.max(clock.now() - RECENT_MS, start === "earliest" ? 0 : start);
    if ((await look(cursorOf({ start, sequence }))) ?? (await look({ from: "time", time: recent }))) news = true;
  });
  return news;
}
