import { make, penFor } from "../common/dom";
import { floats, Link } from "../common/link";
import type { Hello, Image, Message, Status } from "../messages";
import type { FilmingFacts } from "./banner";
import { type Detection, type Size, toDetection } from "./keypoints";
import { FRAME_MS, Pacer } from "./pacer";
import type { Place } from "./tap";

const RATE_OVER_MS = 2000;
const TAP_VALID_MS = 15_000; // by the time a phone that was offline gets through, somebody else may be in the room
const LEAST_INTERVAL_MS = 0.95 * FRAME_MS; // thins out a faster camera, and passes one that is a little early

/** Tells the server this page's own half-open sockets from another camera's. */
const SESSION = crypto.getRandomValues(new Uint32Array(4)).join("-");

/** How a camera enters a room, as the user chose with a tap. */
export interface Entry {
  room: string;
  cameraName: string;
  replacesOthers: boolean;
}

export interface SenderListener {
  /** What the server found in a picture: a person, or nobody. */
  answered(detection: Detection | undefined): void;
  /** The server has refused something, as the link's trouble says. */
  refused(): void;
}

/** Sends a room pictures as fast as they are answered. Make it on a tap, since it joins or replaces any cameras. */
export class Sender {
  readonly link: Link;
  readonly pacer = new Pacer();
  /** What the server has told this socket of its own place in the room. */
  status: Status | undefined;
  private readonly canvas = make("canvas");
  /** Of each picture that is unanswered, by its seq. */
  private readonly sizes = new Map<number, Size>();
  private answerTimesMs: number[] = [];
  private readonly tappedAt = Date.now(); // unlike the page's own clock, this runs while the phone sleeps
  /** The rig that this camera was last in. Undefined until it has been let into the room. */
  private rig: string | undefined;
  private seq = 0;
  private dueMs = 0;
  private lastT = 0;

  constructor(
    private readonly entry: Entry,
    private readonly listener: SenderListener,
  ) {
    this.link = new Link(entry.room, "camera", {
      hello: () => this.hello(),
      opened: () => this.startAfresh(),
      received: (message) => this.receive(message),
    });
  }

  get framesPerSecond(): number {
    return (1000 * this.recentAnswerTimesMs().length) / RATE_OVER_MS;
  }

  get answers(): FilmingFacts["answers"] {
    if (this.link.stalled) return "overdue";
    if (this.recentAnswerTimesMs().length) return "flowing";
    return this.answerTimesMs.length ? "overdue" : "awaited";
  }

  /** Send the video's present frame, unless it would have to queue. It is never mirrored, whatever the preview does. */
  offer(video: HTMLVideoElement, t: number, gravity: Image["gravity"]): void {
    const isDue = t > this.lastT && 1000 * t >= this.dueMs;
    if (!isDue || !video.videoWidth || !this.link.clear || !this.pacer.hasRoom) return;
    this.dueMs = Math.max(this.dueMs, 1000 * t - FRAME_MS / 2) + LEAST_INTERVAL_MS;
    this.lastT = t;
    const data = this.encode(video);
    const seq = this.seq++;
    this.sizes.set(seq, { width: this.canvas.width, height: this.canvas.height });
    this.pacer.sent(seq, performance.now());
    this.link.send({ type: "image", seq, t, data, gravity, round_trip_ms: this.pacer.roundTripMs });
  }

  /** Choose the person at this place in the pictures. Says whether the server could be told. */
  follow(place: Place): boolean {
    if (!this.link.isOpen) return false;
    this.link.send({ type: "follow", ...place });
    return true;
  }

  /** Only a tap joins or replaces other cameras. Reconnecting rejoins only those that this one was with. */
  private hello(): Partial<Hello> {
    const resume = this.rig !== undefined || Date.now() - this.tappedAt > TAP_VALID_MS;
    const place = { camera: this.entry.cameraName, replace_all: this.entry.replacesOthers, resume, rig: this.rig };
    return { want_keypoints: true, want_status: true, session: SESSION, ...place };
  }

  private startAfresh(): void {
    this.status = undefined;
    this.answerTimesMs = [];
    this.sizes.clear();
    this.pacer.reconnected();
  }

  private recentAnswerTimesMs(): number[] {
    return this.answerTimesMs.filter((timeMs) => timeMs > performance.now() - RATE_OVER_MS);
  }

  private encode(video: HTMLVideoElement): Uint8Array {
    const { side, quality } = this.pacer.format;
    const scale = Math.min(1, side / Math.max(video.videoWidth, video.videoHeight));
    const width = Math.round(scale * video.videoWidth);
    const height = Math.round(scale * video.videoHeight);
    if (width !== this.canvas.width || height !== this.canvas.height) Object.assign(this.canvas, { width, height });
    penFor(this.canvas).drawImage(video, 0, 0, width, height);
    // toBlob would be tidier, but Chrome runs it only when the page is idle, which can be many frames later.
    const address = this.canvas.toDataURL("image/jpeg", quality);
    const text = atob(address.slice(address.indexOf(",") + 1));
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    return bytes;
  }

  private receive(message: Message): void {
    if (message.type === "status") {
      this.status = message;
      this.rig = message.rig;
    }
    if (message.type === "error") {
      if (message.seq !== undefined) this.acknowledge(message.seq);
      this.listener.refused();
    }
    if (message.type === "pose") {
      const size = this.sizes.get(message.seq);
      this.acknowledge(message.seq, message.latency_ms);
      this.answerTimesMs = [...this.recentAnswerTimesMs(), performance.now()];
      if (size) this.listener.answered(message.keypoints && toDetection(floats(message.keypoints), size));
    }
    if (this.sizes.size) this.link.expectMessage();
  }

  private acknowledge(seq: number, serverMs?: number): void {
    for (const earlier of this.sizes.keys()) if (earlier <= seq) this.sizes.delete(earlier);
    this.pacer.answered(seq, performance.now(), serverMs);
  }
}
