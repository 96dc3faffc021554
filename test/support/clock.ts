/** A clock whose sleeps take no real time. It notes each in `waits`, and a test may set its `time`. */
export function skippingClock(startAt = Date.now()) {
  const clock = {
    time: startAt,
    waits: [] as number[],
    now: () => clock.time,
    async sleep(ms: number) {
      clock.waits.push(ms);
      clock.time += ms;
    },
  };
  return clock;
}
