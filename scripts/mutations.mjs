// Proves that the simulator can fail: it must catch each known bug, put into a copy of the source.

import { BUGS } from "./simulation/bugs.mjs";
import { bundle, numbered, runOrders } from "./simulation/pool.mjs";

const MAX_SEEDS = 10_000;

const catches = [];
for (const { name, invariant, edits, step = 1 } of BUGS) {
  let caught;
  await runOrders(await bundle(edits), numbered("seed", step, MAX_SEEDS / step, step), 1, ({ failure }, order) => {
    if ([invariant].flat().some((each) => failure?.startsWith(`invariant ${each}:`))) caught = { order, failure };
    return caught !== undefined;
  });
  if (caught) {
    catches.push(caught.order);
    console.log(`caught: ${name}\n  seed ${caught.order.number}, ${caught.failure.split("\n")[0]}`);
  } else {
    process.exitCode = 1;
    console.log(`MISSED: ${name}. No seed up to ${MAX_SEEDS} broke invariant ${invariant}.`);
  }
}

// A seed that fails anyway says nothing of the bug.
await runOrders(await bundle(), catches, 1, ({ failure }, { number }) => {
  if (!failure) return;
  process.exitCode = 1;
  console.log(`FAILED: seed ${number} fails with no bug put in: ${failure}`);
});
console.log(`${catches.length} of ${BUGS.length} bugs caught`);
