import { useEffect, useRef, useState } from "preact/hooks";
import type { FullClient } from "../client/client.ts";
import type { ApiError } from "../client/transport.ts";
import { connect } from "./api.ts";
import { apiErrorOf, isInconclusive } from "./api-error.ts";

export interface Polled<T> {
  /** The latest answer. It stays when a later call fails. */
  readonly answer?: { readonly value: T; readonly at: number } | undefined;
  readonly error?: ApiError | undefined;
}

type Load<T> = (client: FullClient, previous: T | undefined) => Promise<T>;

const POLL_MS = 2000;
/** A server that hangs must not leave old figures looking live for longer than this. */
const POLL_TIMEOUT_MS = 10_000;
const FETCH_TIMEOUT_MS = 60_000;

const refreshes = new EventTarget();

/** Makes everything that is polled, or has failed, ask again now. */
export function refresh(): void {
  refreshes.dispatchEvent(new Event("refresh"));
}

/** Asks again and again. `key` names all that `load` depends on. */
export function usePolled<T>(key: string, load: Load<T>): Polled<T> {
  return useAnswer(key, load, true);
}

/** Asks once for each `key`, and again only after a failure that may pass. */
export function useFetched<T>(key: string, load: Load<T>): Polled<T> {
  return useAnswer(key, load, false);
}

function useAnswer<T>(key: string, load: Load<T>, live: boolean): Polled<T> {
  const [held, setHeld] = useState<Polled<T> & { key: string }>({ key });
  const latestLoad = useRef(load);
  latestLoad.current = load;

  useEffect(() => {
    const gone = new AbortController();
    const run = async (): Promise<void> => {
      let state: Polled<T> = {};
      while (!gone.signal.aborted) {
        const signal = AbortSignal.any([gone.signal, AbortSignal.timeout(live ? POLL_TIMEOUT_MS : FETCH_TIMEOUT_MS)]);
        state = await latestLoad.current(connect(signal), state.answer?.value).then(
          (value) => ({ answer: { value, at: Date.now() } }),
          (error: unknown) => ({ answer: state.answer, error: apiErrorOf(error) }),
        );
        if (gone.signal.aborted) return;
        setHeld({ key, ...state });
        if (!live && !state.error) return;
        await nextTurn(live || (state.error !== undefined && isInconclusive(state.error)), gone.signal);
      }
    };
    void run();
    return () => gone.abort();
  }, [key, live]);

  return held.key === key ? held : {};
}

/** A hidden tab asks nothing, since on AWS every call is billed. */
function nextTurn(timed: boolean, gone: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const over = new AbortController();
    const signal = AbortSignal.any([gone, over.signal]);
    const wake = (): void => {
      if (document.hidden) return;
      over.abort();
      resolve();
    };
    refreshes.addEventListener("refresh", wake, { signal });
    if (!timed) return;
    document.addEventListener("visibilitychange", wake, { signal });
    setTimeout(wake, POLL_MS);
  });
}
