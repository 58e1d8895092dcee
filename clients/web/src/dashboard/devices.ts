// The card of devices: who is in this room, and who holds a token.

import { call } from "../common/api";
import { make, reporting, setList } from "../common/dom";
import type { PairedDevice, RoomStatus } from "../messages";
import { badge, button, caption, dateAndTime, dim, sayIfEmpty } from "./rows";

const EVERY_ROOM = "*"; // the room of an owner's token
const FUSION_NOTES = { none: "", aligning: ", finding the camera", aligned: ", aligned" };

export function showMembers(status: RoomStatus | undefined): void {
  const fusionNote = FUSION_NOTES[status?.fusion ?? "none"];
  const rows = (status?.members ?? []).map(({ name, role }) => ({
    name,
    detail: role === "headset" ? role + fusionNote : role,
  }));
  sayIfEmpty("members", status !== undefined, "Nobody.");
  setList("members", rows, ({ name, detail }) => make("li", {}, make("span", {}, `${name} `, dim(detail))));
}

/** A device is active while it has a socket open. That and its camera's name tell two phones of one kind apart. */
export function showPaired(devices: PairedDevice[], rooms: RoomStatus[]): void {
  const members = rooms.flatMap((room) => room.members);
  const rows = devices.map((device) => {
    const member = members.find(({ device_id }) => device_id === device.id);
    const isNamedAfterDevice = member?.name.startsWith(device.name); // any other name could pose as another device
    return { ...device, name: (isNamedAfterDevice && member?.name) || device.name, isActive: member !== undefined };
  });
  setList("paired", rows, ({ id, name, room, paired_at, isActive }) => {
    const access = room === EVERY_ROOM ? "every room" : `room ${room}`;
    const revoke = () => reporting("devices-problem", () => call("DELETE", `/devices/${encodeURIComponent(id)}`));
    return make(
      "li",
      {},
      caption(name, `${access}, ${dateAndTime(paired_at)}`),
      isActive ? badge("Active") : "",
      button("Revoke", revoke),
    );
  });
}
