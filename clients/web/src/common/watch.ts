import type { Message, Pose, RoomChange, RoomStatus, Skeleton, Status } from "../messages";
import { call, everySecond, roomPath } from "./api";
import { clearOutageReports } from "./dom";
import { Link } from "./link";
import { type RoomState, roomState } from "./room-state";
import { CONNECTING } from "./trouble";

const STALE_MS = 2000; // a pose this old says nothing of the present
const POLL_PATIENCE_MS = 5000; // how long a server that has hung may still be shown as it last was
/** The room's frame rate is a recent mean, so a socket is not suspected until this many polls pass without a pose. */
const POLLS_BEFORE_SUSPICION = 3;

/** Whatever shows a room's poses. */
export interface PoseSink {
  setSkeleton(skeleton: Skeleton): void;
  addPose(pose: Pose): void;
  /** The poses so far say nothing of the next: they will come from another socket, perhaps on another clock. */
  forget(): void;
}

/** A room as a viewer sees it: poses from its socket, and its status once a second. */
export class Watch {
  readonly link: Link;
  /** What the server has told this socket of its own place in the room. */
  socketStatus: Status | undefined;
  private roomStatus: RoomStatus | undefined;
  private latest: { pose: Pose; arrivedMs: number } | undefined;
  private pollsWithoutPose = 0;
  /** Rises as each change begins and ends, so that a poll can tell whether it overlapped one. */
  private revision = 0;
  private open = true;

  constructor(
    readonly room: string,
    private readonly sink: PoseSink,
  ) {
    this.link = new Link(room, "viewer", {
      hello: () => ({ want_status: true }),
      opened: () => this.startAfresh(),
      received: (message) => this.receive(message),
    });
    everySecond(
      () => this.poll(),
      () => this.open,
    );
  }

  /** Undefined while the server is not answering, since what it last said may no longer be true. */
  get status(): RoomStatus | undefined {
    return this.link.trouble ? undefined : this.roomStatus;
  }

  /** The newest, unless poses have stopped coming. */
  get pose(): Pose | undefined {
    return this.latest && performance.now() - this.latest.arrivedMs < STALE_MS ? this.latest.pose : undefined;
  }

  get state(): RoomState {
    return roomState({
      trouble: this.link.trouble ?? (this.socketStatus ? undefined : CONNECTING),
      pose: this.pose,
      hasCamera: this.socketStatus?.camera ?? false,
      isAligning: this.status?.fusion === "aligning",
    });
  }

  /** Send a request that answers with the room's new status. */
  async update(method: string, path: string, body: object): Promise<void> {
    this.revision++;
    this.roomStatus = await call<RoomStatus>(method, roomPath(this.room) + path, body);
    this.revision++;
  }

  change(change: RoomChange): Promise<void> {
    return this.update("PATCH", "", change);
  }

  close(): void {
    this.open = false;
    this.link.close();
  }

  private startAfresh(): void {
    this.socketStatus = undefined;
    this.latest = undefined;
    this.sink.forget();
  }

  private receive(message: Message): void {
    if (message.type === "status") this.socketStatus = message;
    if (message.type === "skeleton") this.sink.setSkeleton(message);
    if (message.type === "pose") {
      this.latest = { pose: message, arrivedMs: performance.now() };
      this.pollsWithoutPose = 0;
      this.sink.addPose(message);
    }
  }

  private async poll(): Promise<void> {
    const revision = this.revision;
    try {
      const status = await call<RoomStatus>("GET", roomPath(this.room), undefined, POLL_PATIENCE_MS);
      if (revision === this.revision) this.roomStatus = status; // else it may be older than the change's answer
      clearOutageReports();
      this.pollsWithoutPose = status.frames_per_s > 0 ? this.pollsWithoutPose + 1 : 0;
      if (this.pollsWithoutPose > POLLS_BEFORE_SUSPICION) this.link.expectMessage();
    } catch (error) {
      this.roomStatus = undefined;
      this.link.expectMessage(); // an idle socket would not notice that the server is gone
      throw error;
    }
  }
}
