// The controls that choose, make and delete rooms.

import { call, roomPath } from "../common/api";
import { element, make, reporting, setList, setText } from "../common/dom";
import { DEFAULT_ROOM, type NewRoom, type RoomStatus } from "../messages";
import { withCameras } from "./room-choice";
import { button, caption } from "./rows";

export class RoomPicker {
  private readonly select = element<HTMLSelectElement>("room");
  private readonly dialog = element<HTMLDialogElement>("new-room-dialog");
  private readonly nameField = element<HTMLInputElement>("new-room-name");

  constructor(
    private readonly current: () => string,
    private readonly choose: (room: string) => void,
  ) {
    this.select.onchange = () => choose(this.select.value);
    element("new-room").onclick = () => this.askForName();
    element("new-room-cancel").onclick = () => this.dialog.close();
    this.nameField.oninput = () => setText("new-room-problem", "");
    element("new-room-form").onsubmit = (event) => {
      event.preventDefault();
      reporting("new-room-problem", () => this.create());
    };
  }

  show(rooms: RoomStatus[]): void {
    const current = this.current();
    const names = new Set([current, DEFAULT_ROOM, ...rooms.map(({ name }) => name)]);
    setList("room", [...names].sort(), (name) => new Option(name));
    if (this.select.value !== current) this.select.value = current;
    this.showList(rooms);
    this.offerOtherCamera(rooms);
  }

  private showList(rooms: RoomStatus[]): void {
    const rows = rooms.map((room) => ({
      name: room.name,
      activity: activityOf(room),
      isShown: room.name === this.current(),
      isKept: room.kept,
      isInUse: room.camera || Boolean(room.recording),
    }));
    setList("rooms", rows, ({ name, activity, isShown, isKept, isInUse }) => {
      const deletion = isInUse ? { disabled: true, title: "Stop its camera and its recording first" } : {};
      return make(
        "li",
        {},
        caption(name, activity),
        isShown ? "" : button("Show", () => this.choose(name)),
        isKept ? button("Delete", () => this.delete(name), deletion) : "",
      );
    });
  }

  /** An empty room's viewer may be looking for a camera that is elsewhere. It may be somebody else's, so we ask. */
  private offerOtherCamera(rooms: RoomStatus[]): void {
    const filmed = withCameras(rooms);
    const other = filmed.includes(this.current()) ? undefined : filmed.at(0);
    element("other-camera").hidden = !other;
    if (!other) return;
    setText("other-camera-text", `Room ${other} has a camera.`);
    element("show-other-camera").onclick = () => this.choose(other);
  }

  private askForName(): void {
    this.nameField.value = "";
    setText("new-room-problem", "");
    this.dialog.showModal();
  }

  private async create(): Promise<void> {
    const room = await call<RoomStatus>("POST", "/rooms", { name: this.nameField.value } satisfies NewRoom);
    this.dialog.close();
    this.choose(room.name);
  }

  private delete(name: string): void {
    const question = `Delete room ${name}? It loses its height, outputs and paired devices. Its recordings stay.`;
    if (!confirm(question)) return;
    reporting("rooms-problem", async () => {
      await call("DELETE", roomPath(name));
      if (name === this.current()) this.choose(DEFAULT_ROOM);
    });
  }
}

function activityOf({ demo, tracked, camera, recording }: RoomStatus): string {
  let activity = "no camera";
  if (demo) activity = "playing a recorded clip";
  else if (tracked) activity = "tracking";
  else if (camera) activity = "nobody in view";
  return recording ? `${activity}, recording` : activity;
}
