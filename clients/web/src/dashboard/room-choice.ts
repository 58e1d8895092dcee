// Which room the dashboard opens on. After that, only its user changes the room.

import { DEFAULT_ROOM, DEMO_ROOM, ROOM_NAME, type RoomStatus } from "../messages";

const LAST_ROOM_KEY = "posewire-room";

export const isRoomName = (name: string) => new RegExp(`^${ROOM_NAME}$`).test(name);

export const roomInAddress = () => new URLSearchParams(location.search).get("room") || undefined;

/** The rooms with a real person before a camera. */
export const withCameras = (rooms: RoomStatus[]) =>
  rooms.filter(({ name, camera }) => camera && name !== DEMO_ROOM).map(({ name }) => name);

/** The likeliest to be the user's own, where neither the address nor the server's --room names one. */
export function likeliestRoom(rooms: RoomStatus[]): string {
  const lastChosen = localStorage.getItem(LAST_ROOM_KEY);
  if (lastChosen === DEFAULT_ROOM) return DEFAULT_ROOM;
  if (lastChosen && rooms.some(({ name }) => name === lastChosen)) return lastChosen;
  const [filmed, ...alsoFilmed] = withCameras(rooms);
  return filmed && !alsoFilmed.length ? filmed : DEFAULT_ROOM;
}

/** For a reload, and for the next visit. */
export function rememberChoice(room: string): void {
  history.replaceState(null, "", `?room=${encodeURIComponent(room)}`);
  if (room !== DEMO_ROOM) localStorage.setItem(LAST_ROOM_KEY, room);
}
