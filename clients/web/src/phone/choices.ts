// What a phone is asked when its room has a camera already.

import { call, roomPath } from "../common/api";
import { element, setText } from "../common/dom";
import { MAX_CAMERAS, type NewOwnRoom, type RoomStatus } from "../messages";

/** The labels of a room's cameras, less any earlier socket of this one. */
export async function otherCamerasIn(room: string, ownName: string): Promise<string[]> {
  const { cameras } = await call<RoomStatus>("GET", roomPath(room));
  return cameras.filter(({ name }) => name !== ownName).map(({ label }) => label);
}

/** Gives its name. A paired phone can use only that room from then on. */
export async function makeOwnRoom(): Promise<string> {
  const { room } = await call<NewOwnRoom>("POST", "/me/room");
  const address = new URL(location.href);
  address.searchParams.set("room", room); // which is how the computer's own page knows its room after a reload
  history.replaceState(null, "", address);
  return room;
}

/** Ask in the element `slotId`, or with no other cameras do not ask. */
export function showChoices(slotId: string, others: string[]): void {
  const choices = element("choices");
  if (choices.parentElement?.id !== slotId) element(slotId).prepend(choices);
  choices.hidden = others.length === 0;
  const isFull = others.length >= MAX_CAMERAS;
  const count = others.length === 1 ? "a camera" : `${others.length} cameras`;
  setText("company", `This room has ${count}${isFull ? ", which is the most" : ""}: ${others.join(", ")}.`);
  setText("replace", others.length === 1 ? "Replace it" : "Replace them");
  element("add").hidden = isFull;
}
