import { Body } from "../body/body";
import { NO_WEBGL, Stage } from "../body/stage";
import { myRoom, recordingPath } from "../common/api";
import { roomControls } from "../common/controls";
import { element, reporting, setState, setText } from "../common/dom";
import { Watch } from "../common/watch";
import { Immersion } from "./immersion";
import { offerAvatars } from "./wardrobe";

const body = new Body();
const stage = Stage.open(element("stage"), body);

async function offerModes(immersion: Immersion): Promise<void> {
  for (const mode of ["immersive-vr", "immersive-ar"] as const) {
    element(mode).hidden = !(await navigator.xr?.isSessionSupported(mode).catch(() => false));
    element(mode).onclick = () => reporting("problem", () => immersion.enter(mode));
  }
  element("no-xr").hidden = !element("immersive-vr").hidden || !element("immersive-ar").hidden;
}

function show({ state, status }: Watch): void {
  setState(state.title, state.tone);
  setText("advice", state.cure || (stage ? "" : NO_WEBGL));
  element("pair").hidden = state.kind !== "unpaired";
  element("certificate").hidden = state.kind !== "blocked";
  const download = element<HTMLAnchorElement>("download");
  if (status?.recording) download.href = `${recordingPath(status.recording)}.bvh`;
  download.hidden = Boolean(status?.recording) || !download.href.endsWith(".bvh");
}

offerAvatars(body);
element<HTMLAnchorElement>("film").search = location.search;
myRoom().then((room) => {
  const watch = new Watch(room, body);
  const showControls = roomControls(() => watch);
  if (stage) offerModes(new Immersion(stage, body, watch));
  setInterval(() => {
    show(watch);
    showControls();
  }, 250);
});
