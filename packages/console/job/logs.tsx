import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Filter, passes } from "../parts/filter.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Section } from "../parts/section.tsx";
import { Code, Text } from "../parts/text.tsx";
import { choose } from "../route.ts";
import { formatTime } from "../words.ts";
import { type Line, useLogTail } from "./log-tail.ts";
import type { TabProps } from "./tab.ts";

const LEVELS = ["debug", "info", "warn", "error"] as const;
/** Within this distance of the end, the view follows new lines. */
const FOLLOW_PX = 24;

export function Logs({ job, query }: TabProps): JSX.Element {
  const polled = useLogTail(job.id);
  const least = LEVELS.find((level) => level === query.level) ?? "debug";
  const wanted = (line: Line): boolean =>
    LEVELS.indexOf(line.level) >= LEVELS.indexOf(least) && passes(query.filter, line.text);
  return (
    <>
      <div class="toolbar">
        <Filter label="Filter the lines" text={query.filter} />
        <select aria-label="Level" value={least} onChange={(event) => choose({ level: event.currentTarget.value })}>
          <option value="debug">Every level</option>
          <option value="info">Info and above</option>
          <option value="warn">Warnings and errors</option>
          <option value="error">Errors</option>
        </select>
      </div>
      <Loaded from={polled} what="the logs">
        {({ lines, more }) => (
          <Section title="Logs" aside={more ? "Catching up with newer lines…" : "The newest lines"}>
            {lines.some(wanted) ? (
              <Lines lines={lines.filter(wanted)} />
            ) : (
              <p class="empty">{lines.length === 0 ? "The job has logged nothing." : "No line matches."}</p>
            )}
            {lines.length > 0 && (
              <p class="note">
                For older lines: <Code>{`belayer logs ${job.id} --url ${location.origin}`}</Code>
              </p>
            )}
          </Section>
        )}
      </Loaded>
    </>
  );
}

function Lines({ lines }: { lines: readonly Line[] }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  return (
    <div
      ref={box}
      class="log"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = scrollHeight - scrollTop - clientHeight < FOLLOW_PX;
      }}
    >
      {lines.map(({ number, at, level, attempt, subtask, text }) => (
        <div key={number} class={level}>
          <span class="muted">{formatTime(at)}</span>
          <span class="muted">{`attempt ${attempt}, subtask ${subtask}`}</span>
          <span class="level">{level}</span>
          <Text>{text}</Text>
        </div>
      ))}
    </div>
  );
}
