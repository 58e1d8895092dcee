// The list of the server's jobs, whichever page or program started them.

import { make, setList } from "../common/dom";
import { button, caption, dateAndTime } from "../dashboard/rows";
import { hasEnded, type Job } from "./jobs";

export interface JobActions {
  show(id: string): void;
  delete(id: string): void;
}

/** A job's files and options, such as "a.npz, b.npz and 4 more (subjects all)". */
export function describeInput({ file_names, file_count, options }: Job): string {
  const unnamed = (file_count ?? 0) - file_names.length;
  const files = (file_names.join(", ") || "An evaluation") + (unnamed > 0 ? ` and ${unnamed} more` : "");
  const chosen = Object.entries(options).map(([name, value]) => (value === true ? name : `${name} ${value}`));
  return chosen.length ? `${files} (${chosen.join(", ")})` : files;
}

/** While the page `isBusy` with one job, it can show no other. */
export function showHistory(jobs: Job[], isBusy: boolean, actions: JobActions): void {
  const rows = jobs.map((job) => ({
    id: job.id,
    input: describeInput(job),
    outcome: job.state === "done" && job.mpjpe_mm !== null ? `MPJPE ${job.mpjpe_mm.toFixed(1)} mm` : job.state,
    started: dateAndTime(job.created_at),
    canShow: !isBusy && job.state !== "cancelled",
    canDelete: hasEnded(job),
  }));
  setList("evaluations", rows, ({ id, input, outcome, started, canShow, canDelete }) =>
    make(
      "li",
      {},
      caption(input, `${started}, ${outcome}`),
      button("Show", () => actions.show(id), { disabled: !canShow }),
      button("Delete", () => actions.delete(id), { disabled: !canDelete }),
    ),
  );
}
