import type { Message, Pose, RoomChange, RoomStatus, Skeleton } from "../messages";
import { call, everySecond, roomPath } from "./api";
import type { Tone } from "./dom";
import { Link } from "./link";

const STALE_MS = 2000;

export interface Audience {
  setSkeleton(skeleton: Skeleton): void;
  addPose(pose: Pose): void;
  /** The poses so far say nothing of the next: they will come from another socket, perhaps on another clock. */
  forget(): void;
}

export interface State {
  kind: string;
  title: string;
  cure: string;
  tone: Tone;
}

const STATES = {
  waiting: ["Waiting for a camera", "Scan the QR code on the computer with a phone.", "wait"],
  nobody: ["Nobody in view", "Step back until the camera sees you from head to feet.", "wait"],
  unseen: ["Headset only", "No camera sees you, so your legs are a guess.", "wait"],
  aligning: ["Finding the camera", "Stand where the camera sees you from head to feet.", "wait"],
  tracking: ["Tracking", "", "good"],
} as const;

/** A room as a viewer sees it: poses from its socket, and its status once a second. */
export class Watch {
  readonly link: Link;
  status: RoomStatus | undefined;
  private latest: { pose: Pose; arrived: number } | undefined;
  private pollsWithoutPose = 0;
  private changes = 0;
  private open = true;

  constructor(
    readonly room: string,
    private readonly audience: Audience,
  ) {
    const listener = { opened: () => audience.forget(), received: (message: Message) => this.receive(message) };
    this.link = new Link(room, "viewer", listener);
    everySecond(
      () => this.poll(),
      () => this.open,
    );
  }

  get state(): State {
    if (this.link.trouble)
      return { ...this.link.trouble, tone: this.link.trouble.kind === "connecting" ? "wait" : "bad" };
    const kind = this.activity();
    const [title, cure, tone] = STATES[kind];
    return { kind, title, cure, tone };
  }

  /** Send a request that answers with the room's new status. */
  async update(method: string, path: string, body: object): Promise<void> {
    this.changes++;
    this.status = await call<RoomStatus>(method, roomPath(this.room) + path, body);
    this.changes++;
  }

  change(change: RoomChange): Promise<void> {
    return this.update("PATCH", "", change);
  }

  close(): void {
    this.open = false;
    this.link.close();
  }

  private activity(): keyof typeof STATES {
    if (!this.latest || performance.now() - this.latest.arrived > STALE_MS) return "waiting";
    const { tracked, seen, fused } = this.latest.pose;
    if (!tracked) return "nobody";
    if (!seen && fused) return "unseen";
    return this.status?.fusion === "aligning" ? "aligning" : "tracking";
  }

  private receive(message: Message): void {
    if (message.type === "skeleton") this.audience.setSkeleton(message);
    if (message.type !== "pose") return;
    this.latest = { pose: message, arrived: performance.now() };
    this.pollsWithoutPose = 0;
    this.audience.addPose(message);
  }

  private async poll(): Promise<void> {
    const changes = this.changes;
    try {
      const status = await call<RoomStatus>("GET", roomPath(this.room));
      if (changes === this.changes) this.status = status; // else it may be older than the change's answer
      // The rate is a recent mean, so it is no sign of a dead socket until a few polls have passed without a pose.
      this.pollsWithoutPose = status.frames_per_s > 0 ? this.pollsWithoutPose + 1 : 0;
      if (this.pollsWithoutPose > 3) this.link.expectMessage();
    } catch (error) {
      this.link.expectMessage(); // an idle socket would not notice that the server is gone
      throw error;
    }
  }
}
