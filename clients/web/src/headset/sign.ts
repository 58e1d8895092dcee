import { TONE_COLOURS } from "../common/dom";
import type { RoomState } from "../common/room-state";
import { Board, type Box } from "./board";

// In the board's pixels.
const WIDTH = 1000;
const HEIGHT = 220;
const CORNER = 40;
const TITLE: Box = { x: 150, y: 110, width: 700, height: 110 };
const RAISED_TITLE: Box = { x: 30, y: 8, width: 940, height: 90 };
const CURE: Box = { x: 30, y: 96, width: 940, height: 114 };
const METRES_PER_PIXEL = 0.0013;
const INK = "#0a0d12";

export const SIGN_HEIGHT_M = HEIGHT * METRES_PER_PIXEL;

/** The room's state, in its colour. It grows upwards when there is a cure to tell. */
export class Sign extends Board {
  constructor() {
    super(WIDTH, HEIGHT, METRES_PER_PIXEL);
    this.name = "Sign";
  }

  show({ title, cure, tone }: RoomState): void {
    this.redraw([title, cure, tone], () => {
      this.fill(cure ? { x: 0, y: 0, width: WIDTH, height: HEIGHT } : TITLE, TONE_COLOURS[tone], CORNER);
      this.write(title, cure ? RAISED_TITLE : TITLE, { sizePx: 68, colour: INK, align: "center", isBold: true });
      this.write(cure, CURE, { sizePx: 32, colour: INK, align: "center" });
    });
  }
}
