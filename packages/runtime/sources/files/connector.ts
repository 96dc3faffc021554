import type { ObjectInfo } from "../../../core/ports.ts";
import type { Connector, FilesSpec, SourcePorts } from "../connector.ts";
import { FilesEnumerator } from "./enumerator.ts";
import type { FilePosition } from "./position.ts";
import { FileReader } from "./reader.ts";
import { listPage, resolveSelection, selects } from "./selection.ts";

/** Reads a file, a folder or a glob. Each file is a split. */
export function filesConnector(spec: FilesSpec, ports: SourcePorts, listsAll = false): Connector<FilePosition> {
  return {
    enumerator: (memory) => new FilesEnumerator(spec, ports, memory, listsAll),
    open: (split) => new FileReader(split, spec, ports),
  };
}

/** The files of an input at one time, in the order of their names. */
export type InputListing = readonly (readonly [location: string, version: string])[];

export async function describeInput(spec: FilesSpec, { store }: Pick<SourcePorts, "store">): Promise<InputListing> {
  const selection = await resolveSelection(spec, store);
  const files: ObjectInfo[] = [];
  let after: string | undefined;
  do {
    const page = await listPage(store, selection, after);
    files.push(...page.objects.filter(selects(selection)));
    after = page.next;
  } while (after !== undefined);
  return files.map(({ location, version }) => [location, version]);
}
