import type { JSX } from "preact";
import type { JobView } from "../../client/index.ts";
import { Section } from "../parts/section.tsx";
import { Share } from "../parts/share.tsx";
import { Table } from "../parts/table.tsx";
import { formatDollars } from "../words.ts";

const SERVICES: Readonly<Record<string, string>> = {
  lambda: "Lambda",
  dynamodb: "DynamoDB",
  s3: "S3",
  stepFunctions: "Step Functions",
  scheduler: "Scheduler",
};

export function Cost({ cost }: { cost: JobView["cost"] }): JSX.Element {
  const services = Object.entries(cost.dollarsByService).sort((a, b) => b[1] - a[1]);
  return (
    <Section title="Cost so far" aside={`${formatDollars(cost.dollars)} at AWS list prices`}>
      <Table
        columns={[
          { title: "Service", cell: ([service]) => SERVICES[service] ?? service },
          { title: "Share", cell: ([, dollars]) => <Share part={dollars} whole={cost.dollars} /> },
          { title: "Cost", look: "figure", cell: ([, dollars]) => formatDollars(dollars) },
        ]}
        rows={services.filter(([, dollars]) => dollars > 0)}
        keyOf={([service]) => service}
        empty="Nothing has been used yet."
      />
    </Section>
  );
}
