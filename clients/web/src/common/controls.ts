import type { RoomStatus } from "../messages";
import { clock, element, reporting, setText } from "./dom";
import type { Watch } from "./watch";

export const centimetres = (metres: number) => Math.round(100 * metres);

export const recordLabel = (status: RoomStatus | undefined) =>
  status?.recording ? `Stop ${clock(status.recording.seconds)}` : "Record";

/** Whether a room's height and recording may be changed: the server answers, and the person is not the demo's. */
export const isAdjustable = (status: RoomStatus | undefined) => status !== undefined && !status.demo;

/** The height field and the record button. Returns a function that brings them up to date. */
export function roomControls(watch: () => Watch): () => void {
  const showHeight = heightField(watch);
  const record = element<HTMLButtonElement>("record");
  record.onclick = () => reporting("problem", () => watch().change({ recording: !watch().status?.recording }));

  return () => {
    const { status } = watch();
    showHeight();
    setText("record", recordLabel(status));
    record.ariaPressed = String(Boolean(status?.recording));
    record.disabled = !isAdjustable(status);
  };
}

/** An empty field is the automatic height. */
function heightField(watch: () => Watch): () => void {
  const field = element<HTMLInputElement>("height");
  /** What is being typed or saved belongs to the room that was shown when it began. */
  let edit: { watch: Watch; isSent: boolean } | undefined;

  field.oninput = (event) => {
    const { status } = watch();
    // From an empty field, the browser's arrows would start at the least height that there is.
    const isArrow = !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
    if (isArrow && !edit && status && !status.height_m) field.valueAsNumber = centimetres(status.body_height_m);
    edit = { watch: edit?.watch ?? watch(), isSent: false };
  };
  field.onchange = async () => {
    const sent = edit;
    if (sent?.watch !== watch() || !field.reportValidity()) return;
    sent.isSent = true;
    const height_m = field.value ? field.valueAsNumber / 100 : null;
    await reporting("problem", () => sent.watch.change({ height_m }));
    if (edit === sent) edit = undefined;
  };

  return () => {
    const { status } = watch();
    const isAbandoned = !edit?.isSent && document.activeElement !== field;
    if (edit?.watch !== watch() || isAbandoned) edit = undefined;
    const text = status?.height_m ? String(centimetres(status.height_m)) : "";
    if (!edit && (field.value !== text || field.validity.badInput)) field.value = text;
    field.placeholder = status ? "auto" : "";
    field.disabled = !isAdjustable(status);
  };
}
