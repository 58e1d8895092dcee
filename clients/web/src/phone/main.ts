import { everySecond, myRoom } from "../common/api";
import { element, REFRESH_MS, setText } from "../common/dom";
import { CONNECTING, obstacleTo, type Trouble } from "../common/trouble";
import { openChosenCamera } from "./camera";
import { Filming } from "./filming";
import { Gravity } from "./gravity";
import { Overlay } from "./overlay";
import { showCameras, showDismissal, showFilming, showRoom, showWelcome } from "./screens";
import { ScreenWakeLock } from "./wake-lock";

const equipment = {
  video: element<HTMLVideoElement>("video"),
  overlay: new Overlay(element("overlay")),
  gravity: new Gravity(),
};
const wakeLock = new ScreenWakeLock();
const cameras = element<HTMLSelectElement>("cameras");

let room = "";
let filming: Filming | undefined;
let isStarting = false;
/** While the camera is off: what keeps this phone out of its room, or last put it out. */
let obstacle: Trouble | undefined = CONNECTING;

/** Call this from a tap, which the wake lock and the motion sensor both need. */
async function start(cameraId?: string): Promise<void> {
  if (isStarting) return;
  stop();
  wakeLock.hold();
  equipment.gravity.ask();
  room = obstacle?.newRoom ?? room;
  obstacle = undefined;
  isStarting = true;
  setText("problem", "");
  try {
    const track = await openChosenCamera(cameraId);
    filming = new Filming(room, track, equipment, { refused: refresh, cameraFailed: fail });
    showCameras(filming.feed.settings.deviceId);
  } catch (error) {
    fail(error as Error);
  }
  isStarting = false;
  refresh();
}

function stop(): void {
  filming?.close();
  filming = undefined;
  wakeLock.release();
}

function fail(error: Error): void {
  stop();
  setText("problem", error.message);
}

/** While filming, the socket finds this out. */
async function checkAccess(): Promise<void> {
  if (filming || isStarting) return;
  const found = await obstacleTo(room);
  if (filming || isStarting) return;
  if (found || obstacle?.kind !== "replaced") obstacle = found;
}

function refresh(): void {
  if (filming?.dismissal) {
    obstacle = filming.dismissal;
    stop();
  }
  if (room) showRoom(obstacle?.newRoom ?? room);
  if (!filming?.isCurrent) equipment.overlay.clear();
  if (filming) showFilming(filming, wakeLock.isRefused);
  else if (obstacle && obstacle.kind !== "connecting" && obstacle.kind !== "offline") showDismissal(obstacle);
  else showWelcome(obstacle, isStarting);
}

element("start").onclick = () => start();
element("retake").onclick = () => start();
element("stop").onclick = stop;
cameras.onchange = () => start(cameras.value || undefined);
navigator.mediaDevices?.addEventListener("devicechange", () => {
  setText("problem", ""); // it may have been that there was no camera
  showCameras(filming?.feed.settings.deviceId);
});
element<HTMLAnchorElement>("watch").search = location.search;

setInterval(refresh, REFRESH_MS);
myRoom().then((name) => {
  room = name;
  obstacle = undefined;
  refresh();
  everySecond(checkAccess);
});
