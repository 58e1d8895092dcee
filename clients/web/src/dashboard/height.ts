// Beside the height field: where the height in use comes from, and the way back to automatic.

import { centimetres, isAdjustable } from "../common/controls";
import { element, reporting, setText } from "../common/dom";
import type { Watch } from "../common/watch";
import type { RoomStatus } from "../messages";

function describeSource({ height_source, body_height_m }: RoomStatus): string {
  const height = `${centimetres(body_height_m)} cm`;
  const notes = {
    set: "",
    camera: "given by the camera",
    measured: `${height}, measured by the headset`,
    default: `${height} assumed`,
  };
  return notes[height_source];
}

/** Returns a function that brings them up to date. */
export function heightSourceControls(watch: () => Watch): () => void {
  const autoButton = element("auto-height");
  autoButton.onclick = () => reporting("problem", () => watch().change({ height_m: null }));
  return () => {
    const { status } = watch();
    autoButton.hidden = !isAdjustable(status) || !status?.height_m;
    setText("height-source", status ? describeSource(status) : "");
  };
}
