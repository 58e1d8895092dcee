import { everySecond, myRoom, UNREACHABLE } from "../common/api";
import { element, REFRESH_MS, setText } from "../common/dom";
import { CONNECTING, obstacleTo, type Trouble } from "../common/trouble";
import { openChosenCamera } from "./camera";
import { makeOwnRoom, otherCamerasIn } from "./choices";
import { Filming } from "./filming";
import { Gravity } from "./gravity";
import { cameraName } from "./name";
import { Overlay } from "./overlay";
import { showCameras, showDismissal, showFilming, showRoom, showTap, showWelcome } from "./screens";
import { placeInPicture } from "./tap";
import { ScreenWakeLock } from "./wake-lock";

const equipment = {
  video: element<HTMLVideoElement>("video"),
  overlay: new Overlay(element("overlay")),
  gravity: new Gravity(),
};
const wakeLock = new ScreenWakeLock();
const cameras = element<HTMLSelectElement>("cameras");
const ownName = cameraName();

let room = "";
let filming: Filming | undefined;
let isStarting = false;
/** While the camera is off: what keeps this phone out of its room, or last put it out. */
let obstacle: Trouble | undefined = CONNECTING;
/** While the camera is off: the room's other cameras, once the server has listed them. */
let others: string[] | undefined;

/** What the user chose. With none of it, the usual camera joins any others in the room. */
interface Choice {
  cameraId?: string;
  replacesOthers?: boolean;
  wantsOwnRoom?: boolean;
}

/** Call this from a tap, which the wake lock and the motion sensor both need. */
async function start({ cameraId, replacesOthers = false, wantsOwnRoom }: Choice = {}): Promise<void> {
  if (isStarting) return;
  stop();
  wakeLock.hold();
  equipment.gravity.ask();
  room = obstacle?.newRoom ?? room;
  obstacle = undefined;
  others = undefined;
  isStarting = true;
  setText("problem", "");
  try {
    if (wantsOwnRoom) room = await makeOwnRoom();
    const track = await openChosenCamera(cameraId);
    filming = new Filming({ room, cameraName: ownName, replacesOthers }, track, equipment, {
      refused: refresh,
      cameraFailed: fail,
    });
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
  const asked = room;
  const found = await obstacleTo(asked);
  const reachable = found ? found.newRoom : asked;
  const listed = reachable ? await otherCamerasIn(reachable, ownName).catch(() => undefined) : undefined;
  if (filming || isStarting || room !== asked) return;
  if (found || obstacle?.kind !== "replaced") obstacle = found;
  others = listed;
  if (!found && element("problem").textContent === UNREACHABLE) setText("problem", "");
}

function follow({ clientX, clientY }: MouseEvent): void {
  if (!filming) return;
  const box = element("picture").getBoundingClientRect();
  const inBox = { x: (clientX - box.left) / box.width, y: (clientY - box.top) / box.height };
  const picture = { width: equipment.video.videoWidth, height: equipment.video.videoHeight };
  const place = placeInPicture(inBox, box, picture, filming.isMirrored);
  if (place && filming.sender.follow(place)) showTap(clientX, clientY);
}

function refresh(): void {
  if (filming?.dismissal) {
    obstacle = filming.dismissal;
    stop();
  }
  if (room) showRoom(obstacle?.newRoom ?? room);
  element<HTMLAnchorElement>("watch").search = location.search;
  if (!filming?.isCurrent) equipment.overlay.clear();
  if (filming) showFilming(filming, wakeLock.isRefused);
  else if (obstacle && obstacle.kind !== "connecting" && obstacle.kind !== "offline") showDismissal(obstacle, others);
  else showWelcome(obstacle, isStarting, others);
}

for (const id of ["start", "retake", "add"]) element(id).onclick = () => start();
element("replace").onclick = () => start({ replacesOthers: true });
element("own-room").onclick = () => start({ wantsOwnRoom: true });
element("picture").onclick = follow;
element("stop").onclick = stop;
cameras.onchange = () => start({ cameraId: cameras.value || undefined });
navigator.mediaDevices?.addEventListener("devicechange", () => {
  setText("problem", ""); // it may have been that there was no camera
  showCameras(filming?.feed.settings.deviceId);
});
setText("name", ownName);

setInterval(refresh, REFRESH_MS);
myRoom().then((name) => {
  room = name;
  obstacle = undefined;
  refresh();
  everySecond(checkAccess);
});
