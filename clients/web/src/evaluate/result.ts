// A finished job's scores, and the links to its report.

import { call } from "../common/api";
import { element, make, reporting } from "../common/dom";
import { download } from "../common/download";
import { button } from "../dashboard/rows";
import { describeInput } from "./history";
import { type Job, jobPath } from "./jobs";

const SCORE_TITLES = {
  mpjpe_mm: "MPJPE, mm",
  p_mpjpe_mm: "P-MPJPE, mm",
  n_mpjpe_mm: "N-MPJPE, mm",
  pck_percent: "PCK, %",
  auc_percent: "AUC, %",
};
type ScoreName = keyof typeof SCORE_TITLES;

interface EvaluationResult extends Record<ScoreName, number> {
  frames: number;
  model: string;
  saw_future_frames: boolean;
  protocol: string;
  notes: string[];
}

export const clearResult = () => element("evaluation-result").replaceChildren();

export async function showResult(job: Job): Promise<void> {
  const path = `${jobPath(job.id)}/result`;
  const result = await call<EvaluationResult>("GET", path);
  const scores = Object.entries(SCORE_TITLES).map(([name, title]) =>
    make("div", {}, make("dt", {}, title), make("dd", {}, result[name as ScoreName].toFixed(1))),
  );
  const future = result.saw_future_frames ? "saw future frames" : "saw no future frames";
  const summary = `${result.model} on ${result.frames.toLocaleString("en")} frames; it ${future}. ${result.protocol}`;
  const save = (format: string) => reporting("evaluation-problem", () => download(`${path}?format=${format}`));

  element("evaluation-result").replaceChildren(
    make("p", {}, describeInput(job)),
    make("dl", {}, ...scores),
    ...[summary, ...result.notes].map((text) => make("p", { className: "dim" }, text)),
    make(
      "div",
      { className: "row" },
      make("a", { className: "button", href: `${path}?format=html`, target: "_blank" }, "Open the report"),
      button("CSV", () => save("csv")),
      button("JSON", () => save("json")),
    ),
  );
}
