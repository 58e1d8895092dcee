import { make, penFor } from "../common/dom";
import { floats, Link } from "../common/link";
import type { Image, Message } from "../messages";
import { FRAME_MS, Pacer } from "./pacer";
import { type Sighting, toSighting } from "./sighting";

const RATE_OVER_MS = 2000;

/** Sends a room pictures as fast as they are answered, and reports what the server saw in them. */
export class Sender {
  readonly link: Link;
  readonly pacer = new Pacer();
  private readonly canvas = make("canvas");
  private readonly sizes = new Map<number, [number, number]>();
  private answerTimes: number[] = [];
  private seq = 0;
  private due = 0;
  private lastT = 0;

  constructor(
    room: string,
    private readonly onSighting: (sighting: Sighting | undefined) => void,
  ) {
    const listener = { opened: () => this.pacer.reconnected(), received: (message: Message) => this.receive(message) };
    this.link = new Link(room, "camera", listener, { want_keypoints: true });
  }

  get framesPerSecond(): number {
    return (1000 * this.answerTimes.filter((time) => time > performance.now() - RATE_OVER_MS).length) / RATE_OVER_MS;
  }

  /** Send the video's present frame, unless it would have to queue. It is never mirrored, whatever the preview does. */
  offer(video: HTMLVideoElement, t: number, gravity: Image["gravity"]): void {
    if (!this.link.clear || !this.pacer.hasRoom || !video.videoWidth || t <= this.lastT || 1000 * t < this.due) return;
    this.due = Math.max(this.due, 1000 * t - FRAME_MS / 2) + 0.95 * FRAME_MS; // thins out a faster camera
    this.lastT = t;
    const data = this.encode(video);
    const seq = this.seq++;
    this.sizes.set(seq, [this.canvas.width, this.canvas.height]);
    this.pacer.sent(seq, performance.now());
    this.link.send({ type: "image", seq, t, data, gravity, round_trip_ms: this.pacer.roundTripMs });
  }

  private encode(video: HTMLVideoElement): Uint8Array {
    const { side, quality } = this.pacer.format;
    const scale = Math.min(1, side / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [Math.round(scale * video.videoWidth), Math.round(scale * video.videoHeight)];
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
    if ((message.type !== "pose" && message.type !== "error") || message.seq === undefined) return;
    const [now, size] = [performance.now(), this.sizes.get(message.seq)];
    for (const seq of this.sizes.keys()) if (seq <= message.seq) this.sizes.delete(seq);
    this.pacer.answered(message.seq, now, message.type === "pose" ? message.latency_ms : undefined);
    if (message.type === "error" || !size) return;
    this.answerTimes = [...this.answerTimes.filter((time) => time > now - RATE_OVER_MS), now];
    this.onSighting(message.keypoints && toSighting(floats(message.keypoints), ...size));
  }
}
