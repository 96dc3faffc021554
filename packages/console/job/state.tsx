import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { JobProgress } from "../api.ts";
import { Loaded } from "../parts/loaded.tsx";
import { Section } from "../parts/section.tsx";
import { Block, Text } from "../parts/text.tsx";
import { useFetched } from "../poll.ts";
import { jobLink } from "../route.ts";
import type { TabProps } from "./tab.ts";

export function State({ job, query }: TabProps): JSX.Element {
  const [lookups, setLookups] = useState(0);
  const [typed, setTyped] = useState(query.key ?? "");
  useLayoutEffect(() => setTyped(query.key ?? ""), [query.key]);
  return (
    <>
      <form
        class="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          location.assign(jobLink(job.id, "state", { key: typed }));
          setLookups(lookups + 1);
        }}
      >
        <input
          aria-label="Key"
          placeholder="Key"
          maxLength={4000}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button type="submit">Look up</button>
      </form>
      {query.key === undefined ? (
        <p class="panel empty">Type a key, as keyBy returns it, to see its state in the latest checkpoint.</p>
      ) : (
        <KeyState job={job} name={query.key} lookups={lookups} />
      )}
    </>
  );
}

/** Not polled: a lookup reads state files, and a value that changes while it is being read helps nobody. */
function KeyState({ job, name, lookups }: { job: JobProgress; name: string; lookups: number }): JSX.Element {
  const found = useFetched(`${lookups} ${name}`, ({ call }) =>
    call("GET /belayer/console/jobs/{jobid}/state", { jobid: job.id, query: { key: name } }),
  );
  return (
    <Loaded from={found} what="the key's state">
      {({ checkpoint, operators }) => {
        if (checkpoint === null) return <p class="panel empty">The job has no checkpoint yet.</p>;
        const newest = job.checkpoints.at(-1)?.id ?? 0;
        return (
          <Section
            title={`State in checkpoint ${checkpoint}`}
            aside={newest > checkpoint && `Look up again to read checkpoint ${newest}`}
          >
            {operators.length === 0 && (
              <p class="empty">
                No operator holds state for “<Text>{name}</Text>”. A window's state goes when the window fires.
              </p>
            )}
            {operators.map(({ uid, state }, index) => (
              <article key={index} class="entry">
                <strong>
                  <Text>{uid}</Text>
                </strong>
                <Block>{state}</Block>
              </article>
            ))}
          </Section>
        );
      }}
    </Loaded>
  );
}
