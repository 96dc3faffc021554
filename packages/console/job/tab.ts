import type { JobProgress } from "../api.ts";
import type { JobRoute } from "../route.ts";

export interface TabProps {
  readonly job: JobProgress;
  readonly query: JobRoute["query"];
}
