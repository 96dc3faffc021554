const FIRST_POLL_MS = 20;

const MAX_POLL_MS = 500;

/** The job's own checkpoint timeout bounds what is waited for here. */
export async function until<T>(signal: AbortSignal | undefined, look: () => Promise<T | null>): Promise<T> {
  for (let waitMs = FIRST_POLL_MS; ; waitMs = Math.min(waitMs * 1.5, MAX_POLL_MS)) {
    const found = await look();
    if (found !== null) return found;
    await pause(waitMs, signal);
  }
}

export async function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  signal?.throwIfAborted();
  await new Promise<void>((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
  signal?.throwIfAborted();
}
