import { InvalidInput } from "../../core/errors.ts";

// A job may be plain JavaScript, so what its types promise is checked again.

export function requireFunctions(owner: string, values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values)) {
    if (typeof value !== "function") throw new InvalidInput(`${owner} needs a function as ${name}.`);
    if (value.constructor.name === "AsyncFunction") {
      throw new InvalidInput(
        `${owner} has an async function as ${name}. Load what it needs in the job's function, which may be async.`,
      );
    }
  }
}

export function requireOneOf(what: string, value: unknown, allowed: readonly string[]): void {
  if (value !== undefined && !allowed.includes(value as string)) {
    throw new InvalidInput(`${what} is ${JSON.stringify(value)}. Use one of: ${allowed.join(", ")}.`);
  }
}

/** Jobs are bundled without a type check, so a misspelt option would otherwise be dropped in silence. */
export function requireKnown(call: string, options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw new InvalidInput(`${call}() has no option "${unknown}". Its options are: ${known.join(", ")}.`);
}
