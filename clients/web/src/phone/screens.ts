import { element, setList, setState, setText } from "../common/dom";
import type { Trouble } from "../common/trouble";
import { type Banner, bannerForTrouble } from "./banner";
import { listCameras } from "./camera";
import { showChoices } from "./choices";
import type { Filming } from "./filming";

const TAP_SHOWN_MS = 700;

export function showRoom(room: string): void {
  for (const id of ["welcome-room", "room"]) setText(id, `Room ${room}`);
}

/** The camera is off, and may be started unless the server is out of reach, or has yet to list the `others`. */
export function showWelcome(outage: Trouble | undefined, isStarting: boolean, others: string[] | undefined): void {
  showScreen("welcome");
  setText("outage", outage?.cure ?? "");
  showChoices("welcome-controls", others ?? []);
  element("start").hidden = Boolean(others?.length);
  element<HTMLButtonElement>("start").disabled = Boolean(outage) || isStarting || !others;
}

/** The camera is off, since this phone has lost its place in the room. */
export function showDismissal(trouble: Trouble, others: string[] | undefined): void {
  showScreen("live");
  showBanner(bannerForTrouble(trouble));
  showCure(trouble, others);
  element("picture").hidden = true;
  element("camera-controls").hidden = true;
  setText("figures", "camera off");
  setText("notes", "");
}

export function showFilming(filming: Filming, isWakeLockRefused: boolean): void {
  const { link, pacer, status, framesPerSecond } = filming.sender;
  showScreen("live");
  showBanner(filming.banner);
  showCure(link.trouble, undefined);
  element("picture").hidden = false;
  element("picture").classList.toggle("mirrored", filming.isMirrored);
  element("camera-controls").hidden = false;

  const figures = [
    `${framesPerSecond.toFixed(0)} fps`,
    `${pacer.roundTripMs?.toFixed(0)} ms`,
    `${pacer.format.side} px`,
  ];
  setText("figures", filming.isCurrent ? figures.join(" · ") : "0 fps");
  const notes = [
    status?.displaced && !link.trouble && `This camera took the room from ${status.displaced}.`,
    status?.other_cameras && !link.trouble && `Filming with ${status.other_cameras.join(", ")}.`,
    isWakeLockRefused && "The screen may sleep: switch off power saving or auto-lock.",
  ];
  setText("notes", notes.filter(Boolean).join(" "));
}

/** A ring that closes on a place in the window. */
export function showTap(x: number, y: number): void {
  Object.assign(element("tap").style, { left: `${x}px`, top: `${y}px` });
  element("tap").animate({ opacity: [1, 1, 0], scale: [1.4, 1, 1] }, TAP_SHOWN_MS);
}

export async function showCameras(currentId: string | undefined): Promise<void> {
  const cameras = (await listCameras()).map((camera) => ({ ...camera, isCurrent: camera.id === currentId }));
  // While the camera is unplugged, no other may look chosen, or choosing it would change nothing.
  if (!cameras.some(({ isCurrent }) => isCurrent))
    cameras.unshift({ id: "", label: "Choose a camera", isCurrent: true });
  setList("cameras", cameras, ({ id, label }) => new Option(label, id));
  element<HTMLSelectElement>("cameras").selectedIndex = cameras.findIndex(({ isCurrent }) => isCurrent);
}

function showScreen(id: "welcome" | "live"): void {
  element("welcome").hidden = id !== "welcome";
  element("live").hidden = id !== "live";
}

function showBanner({ words, detail, tone }: Banner): void {
  setState(words, tone);
  setText("advice", detail);
  // The style sheet makes the words as large as these counts allow.
  const { style } = element("state");
  style.setProperty("--letters", String(words.length));
  style.setProperty("--longest-word", String(Math.max(...words.split(" ").map((word) => word.length))));
}

function showCure(trouble: Trouble | undefined, others: string[] | undefined): void {
  element("pair").hidden = trouble?.kind !== "unpaired";
  element("certificate").hidden = trouble?.kind !== "blocked";
  const mayReturn = trouble?.kind === "replaced" || trouble?.kind === "moved";
  element("retake").hidden = !mayReturn || others?.length !== 0;
  showChoices("cure", (mayReturn && others) || []);
}
