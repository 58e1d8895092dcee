import type { FilmingFacts } from "./banner";
import { type CameraError, openCamera } from "./camera";

/** The wait for a frame is counted in ticks, not in time, so that a busy page does not blame the camera. */
const TICK_MS = 500;
const PAUSED_TICKS = 3;
const FROZEN_TICKS = 12; // a camera that gives nothing for this long, and not a reason, is opened afresh
const SAME_CLOCK_MS = 1000; // a capture time further than this from the page's is on another clock

export interface FeedListener {
  /** The video shows a new frame, captured at `t` seconds. */
  frame(t: number): void;
  /** The camera will not come back unless the user does something. */
  failed(error: CameraError): void;
}

/** Plays one camera in a video element, and opens that same camera again whenever it ends or freezes. */
export class CameraFeed {
  readonly settings: MediaTrackSettings;
  private ticksWithoutFrame = 0;
  private isReopening = false;
  private isClosed = false;
  private frameRequest: number | undefined;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  constructor(
    private readonly video: HTMLVideoElement,
    private track: MediaStreamTrack,
    private readonly listener: FeedListener,
  ) {
    this.settings = track.getSettings();
    this.play(track);
  }

  get state(): FilmingFacts["camera"] {
    if (this.track.readyState === "ended") return "lost";
    return this.track.muted || this.ticksWithoutFrame >= PAUSED_TICKS ? "paused" : "live";
  }

  close(): void {
    this.isClosed = true;
    clearInterval(this.timer);
    this.stop();
  }

  private play(track: MediaStreamTrack): void {
    this.track = track;
    this.ticksWithoutFrame = 0;
    this.video.srcObject = new MediaStream([track]);
    this.unpause();
    this.requestFrame();
  }

  private stop(): void {
    this.track.stop();
    this.video.srcObject = null;
    if (this.frameRequest !== undefined) this.video.cancelVideoFrameCallback(this.frameRequest);
  }

  /** Phones pause a video when its page is hidden, or a call comes in. */
  private unpause(): void {
    if (this.video.paused) this.video.play().catch(() => {}); // interrupted only by a stop
  }

  private requestFrame(): void {
    this.frameRequest = this.video.requestVideoFrameCallback((nowMs, { captureTime }) => {
      this.requestFrame();
      this.ticksWithoutFrame = 0;
      const isUsable = captureTime && Math.abs(nowMs - captureTime) < SAME_CLOCK_MS;
      this.listener.frame((isUsable ? captureTime : nowMs) / 1000);
    });
  }

  private tick(): void {
    if (document.hidden || this.isReopening) return;
    // A muted camera has been taken by the system, which unmutes it when it is free.
    this.ticksWithoutFrame = this.track.muted ? 0 : this.ticksWithoutFrame + 1;
    if (this.state === "lost" || this.ticksWithoutFrame >= FROZEN_TICKS) this.reopen();
    else this.unpause();
  }

  private async reopen(): Promise<void> {
    this.isReopening = true;
    this.stop();
    try {
      const track = await openCamera(this.settings.deviceId);
      if (this.isClosed) track.stop();
      else this.play(track);
    } catch (error) {
      const isForbidden = (error as CameraError).name === "NotAllowedError";
      if (isForbidden && !this.isClosed) this.listener.failed(error as CameraError);
    }
    this.isReopening = false;
  }
}
