import type { Pose } from "../messages";
import type { Tone } from "./dom";
import type { Trouble } from "./trouble";

/** What a page that watches a room says of it. */
export interface RoomState {
  kind: Trouble["kind"] | keyof typeof ACTIVITIES;
  title: string;
  cure: string;
  tone: Tone;
}

/** What the server has said of a room. */
export interface RoomFacts {
  trouble?: Trouble;
  /** The newest pose, unless poses have stopped coming. */
  pose?: Pick<Pose, "tracked" | "seen" | "fused">;
  hasCamera: boolean;
  isAligning: boolean;
}

const ACTIVITIES = {
  waiting: { title: "Waiting for a camera", cure: "Scan the QR code on the computer with a phone." },
  silent: { title: "Waiting for pictures", cure: "A camera has joined, but gives no poses. Its own screen says why." },
  nobody: { title: "Nobody in view", cure: "Step back until the camera sees you from head to feet." },
  unseen: { title: "Headset only", cure: "No camera sees you, so your legs are a guess." },
  aligning: { title: "Finding the camera", cure: "Stand where the camera sees you from head to feet." },
  tracking: { title: "Tracking", cure: "" },
};

function activity({ pose, hasCamera, isAligning }: RoomFacts): keyof typeof ACTIVITIES {
  if (pose?.tracked && pose.fused && !pose.seen) return "unseen";
  if (pose?.tracked) return isAligning ? "aligning" : "tracking";
  if (!hasCamera) return "waiting";
  return pose ? "nobody" : "silent";
}

export function roomState(facts: RoomFacts): RoomState {
  if (facts.trouble) return { ...facts.trouble, tone: facts.trouble.kind === "connecting" ? "wait" : "bad" };
  const kind = activity(facts);
  return { kind, ...ACTIVITIES[kind], tone: kind === "tracking" ? "good" : "wait" };
}
