import { files } from "belayer";

// Small parts to build a job from.

export const numbers = (length) => Array.from({ length }, (_, n) => ({ n }));
export const timed = () => files("/in", { eventTime: (event) => event.n });
export const keeping = (make) => ({ uid: "keeper", init: () => null, onEvent: make });
