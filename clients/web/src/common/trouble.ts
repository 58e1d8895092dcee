import type { Error as ErrorMessage, Identity } from "../messages";
import { call, type Failure, UNREACHABLE } from "./api";

const PROBE_MS = 2000;

/** Why a page cannot use its room, and what the user can do about it. */
export interface Trouble {
  kind: "connecting" | "offline" | "unpaired" | "moved" | "blocked" | "replaced" | "refused";
  title: string;
  cure: string;
  /** For "moved": the room that this browser has since been paired with, in another tab. */
  newRoom?: string;
}

export const CONNECTING: Trouble = { kind: "connecting", title: "Connecting", cure: "" };

const OFFLINE: Trouble = {
  kind: "offline",
  title: "Not connected",
  cure: `${UNREACHABLE} This page reconnects by itself.`,
};

const UNPAIRED: Trouble = {
  kind: "unpaired",
  title: "Not paired",
  cure: "This device's access has ended. Pair it again with a code from the computer.",
};

/** For sockets that keep failing though the server lets this browser in. Only HTTPS has a certificate to blame. */
export function blocked(): Trouble {
  const title = "Connection blocked";
  const cause = "This browser opens the page but refuses its socket.";
  return location.protocol === "https:"
    ? { kind: "blocked", title, cure: `${cause} Trust the server's certificate.` }
    : { kind: "refused", title, cure: `${cause} Check the room's name, and any proxy or browser extension.` };
}

export function troubleFrom({ code, message }: ErrorMessage): Trouble | undefined {
  if (code === "idle") return undefined; // the socket is closed, and opens again
  if (code === "revoked") return UNPAIRED;
  const cure = `${message.charAt(0).toUpperCase()}${message.slice(1)}${message.endsWith(".") ? "" : "."}`;
  if (code === "replaced") return { kind: "replaced", title: "Replaced", cure };
  return { kind: "refused", title: code === "no_detector" ? "No detector" : "Refused", cure };
}

/** Ask the server what keeps this browser out of a room, if anything does. */
export async function obstacleTo(room: string): Promise<Trouble | undefined> {
  try {
    const { room: newRoom } = await call<Identity>("GET", "/me", undefined, PROBE_MS);
    if (!newRoom || newRoom === room) return undefined;
    return { kind: "moved", title: "New room", cure: `This device is now paired with the room ${newRoom}.`, newRoom };
  } catch (error) {
    return (error as Failure).status === 401 ? UNPAIRED : OFFLINE;
  }
}
