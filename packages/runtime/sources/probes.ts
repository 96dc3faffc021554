import { Unrecoverable } from "../../core/errors.ts";
import type { Probe, SourcePorts } from "./connector.ts";
import { type FilesProbe, filesHaveNews } from "./files/probe.ts";
import { type ReshardProbe, type ShardsProbe, shardsHaveNews, wasResharded } from "./kinesis/probe.ts";
import { type OutputProbe, outputHasNews } from "./output/probe.ts";

/** Whether a parked job's source has anything that the job has not seen. It runs no job code and writes nothing. */
export async function hasNews(probe: Probe, ports: SourcePorts): Promise<boolean> {
  switch (probe.kind) {
    case "files":
      return filesHaveNews(probe as FilesProbe, ports);
    case "output":
      return outputHasNews(ports.store, probe as OutputProbe);
    case "shards":
      return shardsHaveNews(probe as ShardsProbe, ports);
    case "reshard":
      return wasResharded(probe as ReshardProbe, ports.streams);
    default:
      throw new Unrecoverable(
        `the job waits on a source of kind "${probe.kind}", which this release lacks. Upgrade Belayer.`,
      );
  }
}

/** Whether a tick sees only a part of the input, and the rest on other ticks. */
export function looksInTurns(probe: Probe): boolean {
  return probe.kind === "files" && (probe as FilesProbe).closedCount > 0;
}
