/** Records as the text of an NDJSON file. */
export const ndjson = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

/** `count` records with consecutive ids. */
export const withIds = (from, count) => Array.from({ length: count }, (_, index) => ({ id: from + index }));

export const sortedIds = (records) => records.map(({ id }) => id).sort((a, b) => a - b);
