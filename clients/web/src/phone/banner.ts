import type { Tone } from "../common/dom";
import type { Trouble } from "../common/trouble";
import type { Status } from "../messages";
import { type Advice, lacksOnlyHead } from "./advice";

/** What the phone says across the room: a colour, and one or two words. */
export interface Banner extends Advice {
  tone: Tone;
}

/** What is known while filming. */
export interface FilmingFacts {
  trouble?: Trouble;
  camera: "live" | "paused" | "lost";
  isDownloading: boolean;
  /** Whether poses are coming back: not yet on this socket, as they should, or no longer. */
  answers: "awaited" | "flowing" | "overdue";
  advice?: Advice;
  /** What this camera does for the body, if the room has others. */
  activity?: Status["activity"];
}

const SHORT_TITLES: Partial<Record<Trouble["kind"], string>> = { offline: "No server", blocked: "Blocked" };

const STARTING = { words: "Starting", detail: "" };
/** Why a camera among others adds nothing to the body. */
const UNUSED = {
  starting: STARTING,
  silent: STARTING, // answers are coming, so the server is about to say otherwise
  nobody: { words: "Step in", detail: "Nobody is in view." },
  calibrating: { words: "Move about", detail: "This camera's place is found from your movement, in a few seconds." },
  disagrees: {
    words: "No match",
    detail: "This camera has been moved, or follows somebody else. Move about, or tap yourself in the picture.",
  },
};

export function bannerForTrouble({ kind, title, cure }: Trouble): Banner {
  return { words: SHORT_TITLES[kind] ?? title, detail: cure, tone: kind === "connecting" ? "wait" : "bad" };
}

/** The first fault on a picture's way, from the lens to the pose that comes back. It is green only with none. */
export function bannerFor({ trouble, camera, isDownloading, answers, advice, activity }: FilmingFacts): Banner {
  if (camera === "lost") {
    const detail = "The camera has stopped. It starts again once it is plugged in and no other app has it.";
    return { words: "No camera", detail, tone: "bad" };
  }
  if (camera === "paused") {
    return { words: "No picture", detail: "The camera gives no pictures. Close other apps that use it.", tone: "bad" };
  }
  const isRetryingDownload = isDownloading && trouble?.kind === "refused";
  if (trouble && !isRetryingDownload) return bannerForTrouble(trouble);
  if (isDownloading) {
    const detail = "The server is downloading its body detector, which it does only once.";
    return { words: "Please wait", detail, tone: "wait" };
  }
  if (answers === "awaited") return { ...STARTING, tone: "wait" };
  if (answers === "overdue") {
    const detail = "Pictures are not being answered. Either the WiFi is weak or the computer is busy.";
    return { words: "No answer", detail, tone: "bad" };
  }
  const leavesHeadToOthers = advice && activity && lacksOnlyHead(advice);
  if (advice && !leavesHeadToOthers) return { ...advice, tone: "wait" };
  if (activity && activity !== "in_use") return { ...UNUSED[activity], tone: "wait" };
  if (advice) return { words: "Legs only", detail: "Another camera must see the rest of you.", tone: "good" };
  return { words: "Tracking", detail: "", tone: "good" };
}
