import { Body } from "../body/body";
import { NO_WEBGL, Stage } from "../body/stage";
import { call, everySecond } from "../common/api";
import { roomControls } from "../common/controls";
import { element, setList, setState, setText } from "../common/dom";
import { Watch } from "../common/watch";
import "../evaluate/drop-zone";
import { DEFAULT_ROOM, type RoomStatus } from "../messages";
import { forgetInvitation, showInvitation } from "./invitation";
import { showMembers, showPaired, showRecordings, showRooms, showStages } from "./lists";
import { outputControls } from "./outputs";

const DEMO_ROOM = "demo";
const roomList = element<HTMLSelectElement>("room");
const body = new Body();
const stage = Stage.open(element("stage"), body);

let chosen = new URLSearchParams(location.search).get("room") || undefined; // until there is one, we go where a camera is
let watch = new Watch(chosen ?? DEFAULT_ROOM, body);
const controls = [roomControls(() => watch), outputControls(() => watch)];

/** Devices are not invited into the demo's room unless it was asked for. */
const invitedRoom = () => chosen ?? (watch.room === DEMO_ROOM ? DEFAULT_ROOM : watch.room);

function turnTo(room: string): void {
  if (room === watch.room) return;
  watch.close();
  body.forget();
  watch = new Watch(room, body);
}

function choose(room: string): void {
  chosen = room;
  history.replaceState(null, "", `?room=${encodeURIComponent(room)}`);
  turnTo(room);
}

function showRoom(): void {
  const { state, room } = watch;
  const status = watch.link.trouble ? undefined : watch.status;
  const waiting = state.kind === "waiting";
  const url = location.port === "8000" ? "" : ` --url ${location.origin}`;
  const command = `posewire stream webcam${room === DEFAULT_ROOM ? "" : ` --room ${room}`}${url}`;
  const cure = waiting
    ? `${element("invitation").hidden ? "Send" : "Connect a phone, or send"} this room a webcam:`
    : state.cure;
  const advice = cure || (stage ? "" : NO_WEBGL);
  setState(state.title, state.tone);
  setText("advice-text", advice);
  setText("advice-command", waiting ? command : "");
  element("advice").hidden = !advice;
  if (state.kind === "offline") forgetInvitation();

  const stages = status?.camera && !waiting ? Object.entries(status.stages_ms) : [];
  setText("rate", stages.length ? `${status?.frames_per_s.toFixed(0)}` : "–");
  setText("latency", stages.length ? stages.reduce((sum, [, ms]) => sum + ms, 0).toFixed(1) : "–");
  showStages(stages);
  showMembers(status);
  for (const update of controls) update();
  element<HTMLAnchorElement>("film").search = `room=${encodeURIComponent(invitedRoom())}`;
  element<HTMLAnchorElement>("watch").search = `room=${encodeURIComponent(room)}`;
}

async function showServer(): Promise<void> {
  const rooms = await call<RoomStatus[]>("GET", "/rooms");
  const live = rooms.filter(({ camera }) => camera).map(({ name }) => name);
  const people = live.filter((name) => name !== DEMO_ROOM);
  turnTo(chosen ?? people.find((name) => name === watch.room) ?? people[0] ?? live[0] ?? watch.room);
  const names = new Set([watch.room, DEFAULT_ROOM, ...rooms.map(({ name }) => name)]);
  setList("room", [...names].sort(), (name) => new Option(name));
  if (roomList.value !== watch.room) roomList.value = watch.room;
  showRooms(rooms, choose);
  await Promise.all([showPaired(), showRecordings(rooms)]);
}

roomList.onchange = () => choose(roomList.value);
element("new-room").onclick = () => {
  const name = prompt("A name for the room: letters, digits, dots, dashes and underscores")?.trim();
  if (name) choose(name);
};
everySecond(showServer);
everySecond(() => showInvitation(invitedRoom()));
setInterval(showRoom, 250);
