// The 3D view, with the room's state and what to do about it.

import { Body } from "../body/body";
import { NO_WEBGL, Stage } from "../body/stage";
import { element, setState, setText } from "../common/dom";
import { type PoseSink, Watch } from "../common/watch";
import { DEFAULT_ROOM, DEMO_ROOM, type RoomStatus, type Skeleton } from "../messages";
import { showLatency } from "./latency";

const DEFAULT_PORT = "8000"; // which `posewire stream` needs no --url for

/**
 * Watches the user's room, which every control acts on.
 * Until that room is first used, the stage may show the demo in its place.
 */
export class LiveView {
  watch: Watch;
  private mayShowDemo: boolean;
  private demo: Watch | undefined;
  private skeleton: Skeleton | undefined; // the room's own, kept while the demo has the body
  private readonly body = new Body();
  private readonly stage = Stage.open(element("stage"), this.body);

  constructor(room: string, options: { mayShowDemo: boolean }) {
    this.mayShowDemo = options.mayShowDemo;
    this.watch = this.open(room);
  }

  /** The room that new devices join. Nobody is sent into the demo's. */
  get roomForDevices(): string {
    return this.watch.room === DEMO_ROOM ? DEFAULT_ROOM : this.watch.room;
  }

  switchTo(room: string): void {
    this.endDemo();
    if (room === this.watch.room) return;
    this.watch.close();
    this.body.forget();
    this.watch = this.open(room);
  }

  /** Start or end the stand-in demo, from the server's list of rooms. */
  followDemo(rooms: RoomStatus[]): void {
    const own = rooms.find(({ name }) => name === this.watch.room);
    const isInUse = own?.camera || own?.tracked || own?.recording;
    const isDemoPlaying = rooms.some(({ name, camera }) => name === DEMO_ROOM && camera);
    if (isInUse || (this.demo && !isDemoPlaying)) this.endDemo();
    else if (this.mayShowDemo && isDemoPlaying) this.demo ??= new Watch(DEMO_ROOM, this.body);
  }

  show(canInvite: boolean): void {
    const onStage = this.demo ?? this.watch;
    const { state } = onStage;
    const isDemo = state.kind === "tracking" && (onStage === this.demo || onStage.status?.demo);
    const needsCamera = isDemo || state.kind === "waiting";

    let advice = state.cure || (this.stage ? "" : NO_WEBGL);
    if (needsCamera) {
      const start = canInvite ? "Connect a phone, or send" : "Send";
      advice = `${isDemo ? "This is a recorded clip. " : ""}${start} room ${this.roomForDevices} a webcam:`;
    }
    setState(isDemo ? "Demo" : state.title, state.tone);
    setText("advice-text", advice);
    setText("advice-command", needsCamera ? streamCommand(this.roomForDevices) : "");
    element("advice").hidden = !advice;
    element("advice").classList.toggle("beside-figure", Boolean(isDemo));
    setText("room-trouble", this.watch.status?.trouble ?? "");
    showLatency(onStage.status);

    element<HTMLAnchorElement>("film").search = `room=${encodeURIComponent(this.roomForDevices)}`;
    element<HTMLAnchorElement>("watch").search = `room=${encodeURIComponent(onStage.room)}`;
  }

  private open(room: string): Watch {
    this.skeleton = undefined;
    const sink: PoseSink = {
      setSkeleton: (skeleton) => {
        this.skeleton = skeleton;
        if (!this.demo) this.body.setSkeleton(skeleton);
      },
      addPose: (pose) => {
        this.endDemo();
        this.body.addPose(pose);
      },
      forget: () => this.body.forget(),
    };
    return new Watch(room, sink);
  }

  /** For good: a camera that drops out must not look like one that goes on tracking. */
  private endDemo(): void {
    this.mayShowDemo = false;
    if (!this.demo) return;
    this.demo.close();
    this.demo = undefined;
    this.body.forget();
    if (this.skeleton) this.body.setSkeleton(this.skeleton);
  }
}

function streamCommand(room: string): string {
  const words = ["posewire stream webcam"];
  if (room !== DEFAULT_ROOM) words.push(`--room ${room}`);
  if (location.port !== DEFAULT_PORT) words.push(`--url ${location.origin}`);
  return words.join(" ");
}
