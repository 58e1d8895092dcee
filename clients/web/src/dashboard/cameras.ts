// The card of cameras: what each does for the body, and where another or a move would help.

import { element, make, setList, setText, type Tone } from "../common/dom";
import { type CameraReport, MAX_CAMERAS, type Pose, type RoomStatus } from "../messages";
import { drawFloorPlan } from "./floor-plan";
import { badge, caption, sayIfEmpty } from "./rows";

const ACTIVITIES: Record<CameraReport["activity"], { title: string; tone: Tone; cure: string }> = {
  starting: { title: "Starting", tone: "wait", cure: "" },
  silent: { title: "Silent", tone: "bad", cure: "It gives no poses. Its own screen says why." },
  nobody: { title: "Sees nobody", tone: "wait", cure: "" },
  calibrating: { title: "Finding its place", tone: "wait", cure: "Move about where the cameras see you." },
  disagrees: {
    title: "Disagrees",
    tone: "bad",
    cure: "It has been moved, or follows somebody else. Move about, or tap yourself on its preview.",
  },
  in_use: { title: "In use", tone: "good", cure: "" },
};
const MOVE_ADVICE = "It adds little, since another camera looks along the same line. Move it to the dashed ring.";
const SECOND_CAMERA_ADVICE =
  "A second camera, a quarter turn round you from this one, sees the depth that this one must guess.";
const NOTICEABLY_LATE_MS = 50;

function figures({ frames_per_s, agreement, late_ms, mirrored }: CameraReport): string {
  const parts = [
    `${frames_per_s.toFixed(0)} fps`,
    agreement !== undefined && `${(100 * agreement).toFixed(0)}% agreement`,
    late_ms !== undefined && late_ms >= NOTICEABLY_LATE_MS && `${late_ms.toFixed(0)} ms late`,
    mirrored && "mirrored",
  ];
  return parts.filter(Boolean).join(" · ");
}

function hint(cameras: CameraReport[], canInvite: boolean): string {
  if (cameras.length === 0 || cameras.length >= MAX_CAMERAS) return "";
  const how = canInvite ? "scan the QR code with another phone" : "give posewire stream a --camera name";
  return cameras.length === 1 ? `${SECOND_CAMERA_ADVICE} To add it, ${how}.` : `To add a camera, ${how}.`;
}

/** `pose` is the room's newest, if it is fresh. */
export function showCameras(status: RoomStatus | undefined, pose: Pose | undefined, canInvite: boolean): void {
  const cameras = status?.cameras ?? [];
  const rows = cameras.map((camera, index) => {
    const { title, tone, cure } = ACTIVITIES[camera.activity];
    const advice = camera.better_position ? MOVE_ADVICE : cure;
    return { number: index + 1, label: camera.label, detail: figures(camera), title, tone, advice };
  });
  setList("camera-list", rows, ({ number, label, detail, title, tone, advice }) => {
    const text = caption(`${number}. ${label}`, detail);
    if (advice) text.append(make("span", { className: "detail advice" }, advice));
    const state = badge(title);
    state.dataset.tone = tone;
    return make("li", {}, text, state);
  });
  sayIfEmpty("camera-list", status !== undefined, "None in this room.");
  setText("camera-hint", hint(cameras, canInvite));

  const markers = cameras.map((camera, index) => ({
    ...camera,
    number: index + 1,
    tone: ACTIVITIES[camera.activity].tone,
  }));
  drawFloorPlan(element("floor-plan"), markers, pose?.tracked ? pose.root : undefined);
}
