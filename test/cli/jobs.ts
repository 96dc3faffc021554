// What the tests of several commands run.

export const FAST = ["-D", "execution.checkpointing.interval=100 ms"];
export const NO_INTERVAL = ["-D", "execution.checkpointing.interval=0"];

export const copying = (name, from, to, watch) => `
import { buckets, files, job } from "belayer";
export default job("${name}", () => files("${from}", { watch: ${watch} }).to(buckets("${to}")));`;
