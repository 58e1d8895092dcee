import type { RoomState } from "../common/room-state";
import type { RoomStatus, Status } from "../messages";

/** Whose headset the room follows, if it is not this page's. */
export function otherHeadset(socketStatus: Status | undefined): string | undefined {
  return socketStatus?.headset === "other" ? (socketStatus.headset_name ?? "unnamed") : undefined;
}

export const roomInUse = (other: string) =>
  `This room follows another headset (${other}). Leave VR there, or pair this one with a room of its own.`;

/** The state for somebody inside a headset, who is not the tracked person if the room follows another. */
export function firstPersonState(state: RoomState, other: string | undefined): RoomState {
  if (!other || state.tone === "bad") return state;
  return { kind: "refused", title: "Room in use", cure: roomInUse(other), tone: "bad" };
}

/** What has gone wrong with the room's files or its last recording, or "". */
export function roomNotice(status: RoomStatus | undefined): string {
  const wasEmpty = !status?.recording && status?.last_recording?.has_poses === false;
  return status?.trouble ?? (wasEmpty ? "Nothing was recorded, since nobody was tracked." : "");
}
