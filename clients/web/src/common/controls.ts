import { clock, element, reporting, setText } from "./dom";
import type { Watch } from "./watch";

export const recordLabel = ({ status }: Watch) =>
  status?.recording ? `Stop ${clock(status.recording.seconds)}` : "Record";

/** The height field and the record button. Returns a function that brings them up to date. */
export function roomControls(watch: () => Watch): () => void {
  const height = element<HTMLInputElement>("height");
  height.onchange = () =>
    height.value &&
    height.reportValidity() &&
    reporting("problem", () => watch().change({ height_m: height.valueAsNumber / 100 }));
  element("record").onclick = () =>
    reporting("problem", () => watch().change({ recording: !watch().status?.recording }));

  return () => {
    const { height_m, recording } = watch().status ?? {};
    if (document.activeElement !== height) height.value = height_m ? (100 * height_m).toFixed(0) : "";
    setText("record", recordLabel(watch()));
    element("record").ariaPressed = String(Boolean(recording));
  };
}
