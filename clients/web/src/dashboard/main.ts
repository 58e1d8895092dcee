import { call, everySecond, Failure, sleep } from "../common/api";
import { roomControls } from "../common/controls";
import { isOutage, REFRESH_MS, setText } from "../common/dom";
import "../evaluate/panel";
import { type Identity, type PairedDevice, type Recording, ROOM_NAME_RULE, type RoomStatus } from "../messages";
import { showCameras } from "./cameras";
import { showMembers, showPaired } from "./devices";
import { heightSourceControls } from "./height";
import { InvitationCard } from "./invitation";
import { LiveView } from "./live-view";
import { outputControls } from "./outputs";
import { showHowRecordingEnded, showRecordings } from "./recordings";
import { isRoomName, likeliestRoom, rememberChoice, roomInAddress } from "./room-choice";
import { RoomPicker } from "./rooms";

const RETRY_MS = 1000;
/** The elements that say why something that the user asked for failed. */
const FAILURE_IDS = ["problem", "devices-problem", "rooms-problem", "recordings-problem", "evaluation-problem"];

/** What the server holds, beyond the room that is watched. */
interface Overview {
  rooms: RoomStatus[];
  devices: PairedDevice[];
  recordings: Recording[];
  problems: string[];
}

const UNKNOWN: Overview = { rooms: [], devices: [], recordings: [], problems: [] };

class Dashboard {
  private overview = UNKNOWN;
  private readonly invitation = new InvitationCard(() => this.view.roomForDevices);
  private readonly picker = new RoomPicker(
    () => this.view.watch.room,
    (room) => this.choose(room),
  );
  private readonly controls: (() => void)[];

  constructor(private readonly view: LiveView) {
    const watch = () => view.watch;
    this.controls = [roomControls(watch), heightSourceControls(watch), outputControls(watch)];
    everySecond(() => this.poll());
    everySecond(() => this.invitation.refresh());
    setInterval(() => this.show(), REFRESH_MS);
  }

  private choose(room: string): void {
    rememberChoice(room);
    this.view.switchTo(room);
    setText("problem", ""); // it was the other room's
    this.invitation.restart();
    this.show();
  }

  private async poll(): Promise<void> {
    try {
      const overview = await fetchOverview();
      const hasDiskRecovered = this.overview.problems.length > 0 && overview.problems.length === 0;
      if (hasDiskRecovered) for (const id of FAILURE_IDS) setText(id, "");
      this.overview = overview;
      this.view.followDemo(this.overview.rooms);
      document.body.toggleAttribute("data-offline", false);
    } catch (error) {
      this.overview = UNKNOWN;
      document.body.toggleAttribute("data-offline", true);
      if (isOutage(error)) await this.invitation.restart();
      throw error;
    }
  }

  private show(): void {
    const { rooms, devices, recordings, problems } = this.overview;
    const { status, pose } = this.view.watch;
    setText("server-problems", problems.join("\n"));
    this.view.show(this.invitation.isShown);
    for (const showControl of this.controls) showControl();
    showHowRecordingEnded(status);
    showCameras(status, pose, this.invitation.isShown);
    showMembers(status);
    showPaired(devices, rooms);
    this.picker.show(rooms);
    showRecordings(recordings, rooms);
  }
}

async function fetchOverview(): Promise<Overview> {
  const [rooms, devices, recordings, health] = await Promise.all([
    call<RoomStatus[]>("GET", "/rooms"),
    call<PairedDevice[]>("GET", "/devices"),
    call<Recording[]>("GET", "/recordings"),
    call<{ problems: string[] }>("GET", "/health"),
  ]);
  return { rooms, devices, recordings, problems: health.problems };
}

async function openView(): Promise<LiveView> {
  const named = roomInAddress();
  if (named && isRoomName(named)) return new LiveView(named, { mayShowDemo: false });
  for (;;) {
    try {
      const { start_room } = await call<Identity>("GET", "/me");
      const room = start_room ?? likeliestRoom(await call<RoomStatus[]>("GET", "/rooms"));
      if (named) setText("problem", `There is no room “${named}”, so this is ${room}: ${ROOM_NAME_RULE}.`);
      return new LiveView(room, { mayShowDemo: true });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await sleep(RETRY_MS);
    }
  }
}

openView().then((view) => new Dashboard(view));
