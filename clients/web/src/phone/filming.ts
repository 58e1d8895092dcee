import type { Trouble } from "../common/trouble";
import { Adviser } from "./advice";
import { type Banner, bannerFor } from "./banner";
import { CameraFeed } from "./feed";
import type { Gravity } from "./gravity";
import type { Overlay } from "./overlay";
import { type Entry, Sender } from "./sender";

/** After these the phone has no room to film for, so its camera must not stay on. */
const DISMISSALS: Trouble["kind"][] = ["replaced", "unpaired", "moved"];

/** The parts of the page that outlast one camera. */
export interface Equipment {
  video: HTMLVideoElement;
  overlay: Overlay;
  gravity: Gravity;
}

export interface FilmingListener {
  /** There may be a new `dismissal`. This comes at once even in a hidden tab, whose timers are slowed. */
  refused(): void;
  cameraFailed(error: Error): void;
}

/** One camera filming for one room. Another camera gets a new socket, since it is another lens in another place. */
export class Filming {
  readonly sender: Sender;
  readonly feed: CameraFeed;
  private readonly adviser = new Adviser();

  constructor(entry: Entry, track: MediaStreamTrack, equipment: Equipment, listener: FilmingListener) {
    const { video, overlay, gravity } = equipment;
    this.sender = new Sender(entry, {
      answered: (detection) => {
        this.adviser.update(detection, performance.now());
        overlay.draw(detection);
      },
      refused: listener.refused,
    });
    this.feed = new CameraFeed(video, track, {
      frame: (t) => this.sender.offer(video, t, gravity.read(this.feed.settings.facingMode)),
      failed: listener.cameraFailed,
    });
  }

  get dismissal(): Trouble | undefined {
    const { trouble } = this.sender.link;
    return trouble && DISMISSALS.includes(trouble.kind) ? trouble : undefined;
  }

  /** Whether the last skeleton still belongs on the picture. */
  get isCurrent(): boolean {
    return this.feed.state === "live" && !this.sender.link.trouble && this.sender.answers === "flowing";
  }

  /** Of the preview alone. */
  get isMirrored(): boolean {
    return this.feed.settings.facingMode !== "environment";
  }

  get banner(): Banner {
    return bannerFor({
      trouble: this.sender.link.trouble,
      camera: this.feed.state,
      isDownloading: this.sender.status?.downloading ?? false,
      answers: this.sender.answers,
      advice: this.adviser.advice,
      activity: this.sender.status?.activity,
    });
  }

  close(): void {
    this.sender.link.close();
    this.feed.close();
  }
}
