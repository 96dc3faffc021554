import type { JSX } from "preact";
import { formatCount } from "../core/figures.ts";
import type { JobOverview } from "./api.ts";
import { Badge } from "./parts/badge.tsx";
import { Filter, passes } from "./parts/filter.tsx";
import { Heading } from "./parts/heading.tsx";
import { Loaded } from "./parts/loaded.tsx";
import { Section } from "./parts/section.tsx";
import { type Column, Table } from "./parts/table.tsx";
import { Age, Code, Text } from "./parts/text.tsx";
import type { Tone } from "./parts/tone.ts";
import { usePolled } from "./poll.ts";
import { jobLink } from "./route.ts";
import { hasEnded, standingFailureOf, standingOf, throughputOf } from "./standing.ts";
import { sumOf } from "./sum.ts";
import { formatDollars, NONE, plural } from "./words.ts";

const URGENCY: readonly Tone[] = ["bad", "warn", "good", "plain"];
const MAX_ROWS = 200;

const COLUMNS: readonly Column<JobOverview>[] = [
  { title: "Job", look: "text", cell: (job) => <Name job={job} /> },
  { title: "Status", cell: (job) => <Badge {...standingOf(job)} /> },
  { title: "Throughput", look: "figure", hint: "Records read per second", cell: throughputOf },
  { title: "Records read", look: "figure minor", cell: (job) => formatCount(job.liveTotals.read) },
  { title: "Failures", look: "figure minor", cell: (job) => formatCount(job.failovers) },
  { title: "Last checkpoint", look: "figure", cell: (job) => <Age at={job.lastCheckpointAt} now={job.now} /> },
  {
    title: "Cost a month",
    look: "figure",
    hint: "Projected from recent use, at AWS list prices",
    cell: ({ cost }) => (cost.projectedMonthlyDollars === null ? NONE : formatDollars(cost.projectedMonthlyDollars)),
  },
];

export function JobsPage({ query }: { query: { filter?: string | undefined } }): JSX.Element {
  const polled = usePolled("jobs", (client) => client.call("GET /belayer/jobs"));
  return (
    <>
      <div class="head">
        <Heading title="Jobs" />
        <Filter label="Filter by name, id or status" text={query.filter} />
      </div>
      <Loaded from={polled} what="the jobs" page>
        {({ jobs }) => (jobs.length === 0 ? <NoJobs /> : <Jobs jobs={jobs} filter={query.filter} />)}
      </Loaded>
    </>
  );
}

function Jobs({ jobs, filter }: { jobs: readonly JobOverview[]; filter: string | undefined }): JSX.Element {
  const newestFirst = jobs.filter((job) => passes(filter, job.name, job.id, standingOf(job).label)).reverse();
  const urgency = (job: JobOverview): number => URGENCY.indexOf(standingOf(job).tone);
  const active = newestFirst.filter((job) => !hasEnded(job)).sort((a, b) => urgency(a) - urgency(b));
  const ended = newestFirst.filter(hasEnded);
  const monthly = formatDollars(sumOf(active, (job) => job.cost.projectedMonthlyDollars ?? 0));
  const failed = ended.filter((job) => job.status === "FAILED").length;
  const table = (rows: readonly JobOverview[]): JSX.Element => (
    <div class="jobs">
      <Table
        columns={COLUMNS}
        rows={rows.slice(0, MAX_ROWS)}
        keyOf={(job) => job.id}
        empty={filter ? "No active job matches the filter." : "No job is active."}
      />
      {rows.length > MAX_ROWS && <p class="note">The first {MAX_ROWS} are shown. The filter searches them all.</p>}
    </div>
  );
  return (
    <>
      <Section
        title="Active"
        aside={active.length > 0 && `${plural(active.length, "job")} · ${monthly} a month at AWS list prices`}
      >
        {table(active)}
      </Section>
      {ended.length > 0 && (
        <Section title="Ended" aside={`${plural(ended.length, "job")}${failed > 0 ? ` · ${failed} failed` : ""}`}>
          {table(ended)}
        </Section>
      )}
    </>
  );
}

function Name({ job }: { job: JobOverview }): JSX.Element {
  const cause = job.unreadable
    ? `Checkpoint ${job.unreadable.checkpoint} is unreadable`
    : standingFailureOf(job)?.message;
  return (
    <>
      <a class="name" href={jobLink(job.id)}>
        <Text>{job.name}</Text>
      </a>{" "}
      <code class="muted" title={job.id}>
        {job.id.slice(0, 8)}
      </code>
      {cause && (
        <div class="cause">
          <Text>{cause}</Text>
        </div>
      )}
    </>
  );
}

function NoJobs(): JSX.Element {
  return (
    <div class="panel empty">
      <p>No jobs yet. Submit one, and it appears here:</p>
      <p>
        <Code>{`belayer submit job.ts --url ${location.origin}`}</Code>
      </p>
    </div>
  );
}
