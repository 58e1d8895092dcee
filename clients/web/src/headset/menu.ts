import { MathUtils } from "three";
import { recordLabel } from "../common/controls";
import type { Watch } from "../common/watch";
import type { RoomChange } from "../messages";
import type { Content } from "./panel";

const HINT = "Point at a button, and pull the trigger or pinch.";

export interface Actions {
  recentre(): void;
  toggleMirror(): void;
  exit(): void;
  /** In metres, for a room that has been told none. */
  measuredHeight(): number;
}

/** What the panel in the headset says and does. */
export class Menu {
  private problem = "";
  private queue = Promise.resolve();

  constructor(
    private readonly watch: Watch,
    private readonly actions: Actions,
  ) {}

  content(mirrorShown: boolean): Content {
    const { state, status } = this.watch;
    const height = status?.height_m ? `${(100 * status.height_m).toFixed(0)} cm` : "auto";
    const record = () => this.change(() => ({ recording: !this.watch.status?.recording }));
    const rows = [
      [
        { name: "shorter", label: "−", press: () => this.grow(-1) },
        { name: "height", label: `Height ${height}`, weight: 2.6 },
        { name: "taller", label: "+", press: () => this.grow(1) },
      ],
      [
        { name: "recentre", label: "Recentre", press: this.actions.recentre },
        { name: "record", label: recordLabel(this.watch), press: record, alert: Boolean(status?.recording) },
      ],
      [
        { name: "mirror", label: mirrorShown ? "Hide mirror" : "Show mirror", press: this.actions.toggleMirror },
        { name: "exit", label: "Exit", press: this.actions.exit },
      ],
    ];
    return { title: state.title, tone: state.tone, note: this.problem || state.cure || HINT, rows };
  }

  private grow(centimetres: number): void {
    this.change(() => {
      const now = Math.round(100 * (this.watch.status?.height_m ?? this.actions.measuredHeight()));
      return { height_m: MathUtils.clamp(now + centimetres, 50, 280) / 100 };
    });
  }

  /** Each change waits for the one before, so that quick presses all count. */
  private change(make: () => RoomChange): void {
    this.problem = "";
    this.queue = this.queue
      .then(() => this.watch.change(make()))
      .catch((error: Error) => {
        this.problem = error.message;
      });
  }
}
