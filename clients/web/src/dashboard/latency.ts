// The frame rate, and the latency as a whole and by stage.

import { make, setList, setText } from "../common/dom";
import type { RoomStatus } from "../messages";
import { dim } from "./rows";

const FULL_BAR_MS = 20; // unless a stage takes longer
const NO_FIGURE = "–";

export function showLatency(status: RoomStatus | undefined): void {
  const isMeasured = status?.camera && status.frames_per_s > 0;
  const stages = isMeasured ? Object.entries(status.stages_ms) : [];
  const totalMs = stages.reduce((sum, [, ms]) => sum + ms, 0);
  setText("rate", isMeasured ? status.frames_per_s.toFixed(0) : NO_FIGURE);
  setText("latency", isMeasured ? totalMs.toFixed(1) : NO_FIGURE);

  const fullBarMs = Math.max(FULL_BAR_MS, ...stages.map(([, ms]) => ms));
  setList("stages", stages, ([stage, ms]) => {
    const bar = make("span", { className: "bar" });
    bar.style.width = `${(100 * ms) / fullBarMs}%`;
    const decimals = ms < 100 ? 1 : 0;
    return make("li", {}, make("span", {}, stage), bar, dim(`${ms.toFixed(decimals)} ms`));
  });
}
