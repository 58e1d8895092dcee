import { MathUtils } from "three";
import { centimetres, isAdjustable, recordLabel } from "../common/controls";
import { isOutage } from "../common/dom";
import type { RoomState } from "../common/room-state";
import type { Watch } from "../common/watch";
import { MAX_HEIGHT_M, MIN_HEIGHT_M, type RoomChange, type RoomStatus } from "../messages";
import { otherHeadset, roomNotice } from "./notices";
import type { PanelContent, PanelItem } from "./panel";

const HINT = "Point at a button, and pull the trigger or pinch.";
const HEIGHT_STEPS_CM = [-10, -1, 1, 10];
const PROBLEM_SHOWN_MS = 8000;

export interface MenuActions {
  recentre(): void;
  toggleMirror(): void;
  exit(): void;
}

function heightLabel(status: RoomStatus | undefined): string {
  if (!status) return "Height";
  return `Height ${centimetres(status.body_height_m)} cm${status.height_m ? "" : ", auto"}`;
}

/** What the panel in the headset says and does. */
export class Menu {
  private problem: { text: string; untilMs: number } | undefined;
  private queue = Promise.resolve();

  constructor(
    private readonly watch: Watch,
    private readonly actions: MenuActions,
  ) {}

  content(state: RoomState, isMirrorShown: boolean): PanelContent {
    const { status, socketStatus } = this.watch;
    // The room's height and recording are those of the person whom it follows.
    const isDisabled = !isAdjustable(status) || otherHeadset(socketStatus) !== undefined;
    const changer = (name: string, label: string, change: (status: RoomStatus) => RoomChange): PanelItem => ({
      name,
      label,
      isDisabled,
      press: () => this.change(change),
    });
    const heightStep = (stepCm: number) =>
      changer(`height ${stepCm}`, `${stepCm < 0 ? "−" : "+"}${Math.abs(stepCm)}`, ({ body_height_m }) => ({
        height_m: MathUtils.clamp((centimetres(body_height_m) + stepCm) / 100, MIN_HEIGHT_M, MAX_HEIGHT_M),
      }));
    const auto = changer("auto", "Auto", () => ({ height_m: null }));
    const record = changer("record", recordLabel(status), ({ recording }) => ({ recording: !recording }));

    const rows = [
      [
        { name: "height", label: heightLabel(status), weight: 3 },
        { ...auto, isDisabled: isDisabled || !status?.height_m },
      ],
      HEIGHT_STEPS_CM.map(heightStep),
      [
        { name: "recentre", label: "Recentre", press: this.actions.recentre },
        { ...record, isAlert: Boolean(status?.recording) },
      ],
      [
        { name: "mirror", label: isMirrorShown ? "Hide mirror" : "Show mirror", press: this.actions.toggleMirror },
        { name: "exit", label: "Exit", press: this.actions.exit },
      ],
    ];
    const problem = this.problem && performance.now() < this.problem.untilMs ? this.problem.text : "";
    return { title: state.title, tone: state.tone, note: problem || roomNotice(status) || state.cure || HINT, rows };
  }

  /** Each change starts from the answer to the one before, so that quick presses all count. */
  private change(make: (status: RoomStatus) => RoomChange): void {
    this.problem = undefined;
    this.queue = this.queue
      .then(() => this.watch.status && this.watch.change(make(this.watch.status)))
      .catch((error: Error) => {
        // The state tells of an outage, for as long as it lasts.
        if (!isOutage(error)) this.problem = { text: error.message, untilMs: performance.now() + PROBLEM_SHOWN_MS };
      });
  }
}
