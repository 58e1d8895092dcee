import { Body } from "../body/body";
import { NO_WEBGL, Stage } from "../body/stage";
import { myRoom, recordingPath } from "../common/api";
import { isAdjustable, roomControls } from "../common/controls";
import { element, REFRESH_MS, reporting, setState, setText } from "../common/dom";
import { download } from "../common/download";
import { Watch } from "../common/watch";
import { offerAvatars } from "./avatar-picker";
import { Immersion } from "./immersion";
import { otherHeadset, roomInUse, roomNotice } from "./notices";

const MODES = ["immersive-vr", "immersive-ar"] as const;

const body = new Body();
const stage = Stage.open(element("stage"), body);

const canEnter = () => MODES.some((mode) => !element(mode).hidden);

async function offerModes(immersion: Immersion): Promise<void> {
  for (const mode of MODES) {
    element(mode).hidden = !(await navigator.xr?.isSessionSupported(mode).catch(() => false));
    element(mode).onclick = () => reporting("problem", () => immersion.enter(mode));
  }
  element("no-xr").hidden = canEnter();
}

function showState({ state, status, socketStatus }: Watch): void {
  const other = status && canEnter() ? otherHeadset(socketStatus) : undefined;
  setState(state.title, state.tone);
  setText("advice", other ? roomInUse(other) : state.cure || (stage ? "" : NO_WEBGL));
  setText("notice", roomNotice(status));
  element("pair").hidden = state.kind !== "unpaired";
  element("new-room").hidden = state.kind !== "moved";
  element("certificate").hidden = state.kind !== "blocked";
  element("auto-height").hidden = !isAdjustable(status) || !status?.height_m;

  const recording = status?.recording ? undefined : status?.last_recording;
  element("download").hidden = !recording?.has_poses;
  element("download").onclick = () =>
    recording && reporting("problem", () => download(`${recordingPath(recording)}.bvh`));
}

offerAvatars(body);
element<HTMLAnchorElement>("film").search = location.search;
myRoom().then((room) => {
  const watch = new Watch(room, body);
  const showControls = roomControls(() => watch);
  setText("room", `Room ${room}`);
  element("auto-height").onclick = () => reporting("problem", () => watch.change({ height_m: null }));
  if (stage) offerModes(new Immersion(stage, body, watch));
  setInterval(() => {
    showState(watch);
    showControls();
  }, REFRESH_MS);
});
