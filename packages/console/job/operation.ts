import { useRef, useState } from "preact/hooks";
import type { Client } from "../../client/index.ts";
import { connect } from "../api.ts";
import { apiErrorOf, refresh } from "../poll.ts";

export type Question = "savepoint" | "interval" | "stop" | "cancel" | "discard";
type Result = { readonly text: string; readonly path?: string };
type Outcome = Result & { readonly tone: "plain" | "good" | "bad" };

/** What a person is being asked on a job's page, and how the last thing that they asked for is going. */
export interface Operation {
  readonly asking: Question | undefined;
  readonly outcome: Outcome | undefined;
  readonly busy: boolean;
  ask(question: Question | undefined): void;
  perform(doing: string, work: (client: Client) => Promise<Result>): void;
}

export function useOperation(): Operation {
  const [{ asking, outcome }, set] = useState<Partial<Pick<Operation, "asking" | "outcome">>>({});
  // A savepoint may wait for minutes, and must neither hold up a cancel nor close its dialog when it ends.
  const turn = useRef(0);
  const perform = async (doing: string, work: (client: Client) => Promise<Result>): Promise<void> => {
    const mine = ++turn.current;
    set((state) => ({ ...state, outcome: { tone: "plain", text: `${doing}…` } }));
    const ended = await work(connect()).then(
      (result): Outcome => ({ tone: "good", ...result }),
      (error: unknown): Outcome => ({ tone: "bad", text: `${doing} did not succeed: ${apiErrorOf(error).message}` }),
    );
    refresh();
    if (mine === turn.current)
      set((state) => ({ asking: ended.tone === "bad" ? state.asking : undefined, outcome: ended }));
  };
  return {
    asking,
    outcome,
    busy: outcome?.tone === "plain",
    ask(question) {
      if (question !== undefined) turn.current++;
      set((state) => ({ asking: question, outcome: question === undefined ? state.outcome : undefined }));
    },
    perform: (doing, work) => void perform(doing, work),
  };
}
