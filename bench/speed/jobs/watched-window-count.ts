import { buckets, files, job, tumbling } from "belayer";

export default job<"input" | "output">("watched-window-count", ({ params }) =>
  files<{ ts: number; user: string; bytes: number }>(params.input, {
    watch: true,
    eventTime: (hit) => hit.ts,
    lateness: "5 s",
  })
    .keyBy((hit) => hit.user)
    .window(tumbling("1 min"))
    .aggregate({
      uid: "per-user",
      init: () => ({ count: 0, bytes: 0 }),
      add: ({ count, bytes }, hit) => ({ count: count + 1, bytes: bytes + hit.bytes }),
    })
    .to(buckets(params.output)),
);
