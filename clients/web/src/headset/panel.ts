import type { Vector2 } from "three";
import { TONE_COLOURS, type Tone } from "../common/dom";
import { Board, type Box } from "./board";

// In the board's pixels.
const WIDTH = 640;
const HEIGHT = 640;
const MARGIN = 28;
const GAP = 14;
const ROW_HEIGHT = 90;
const FIRST_ROW_Y = 210;
const CORNER = 20;
const DOT: Box = { x: MARGIN + 4, y: 40, width: 24, height: 24 };
const TITLE: Box = { x: MARGIN + 44, y: 28, width: WIDTH - 2 * MARGIN - 44, height: 50 };
const NOTE: Box = { x: MARGIN, y: 80, width: WIDTH - 2 * MARGIN, height: 122 };
const METRES_PER_PIXEL = 0.0008;

const COLOURS = {
  board: "#1a202af7",
  text: "#e8ecf2",
  note: "#b4bfce",
  disabled: "#66738a",
  button: "#303c4e",
  hovered: "#2c7fb0",
  alert: "#b92f3a",
};

/** A button, or without `press` a label. */
export interface PanelItem {
  name: string;
  label: string;
  press?: () => void;
  isDisabled?: boolean;
  isAlert?: boolean;
  /** Its width beside the others in its row. The default is 1. */
  weight?: number;
}

export interface PanelContent {
  title: string;
  tone: Tone;
  note: string;
  rows: PanelItem[][];
}

function layOut(rows: PanelItem[][]): (Box & { item: PanelItem })[] {
  return rows.flatMap((row, index) => {
    const y = FIRST_ROW_Y + index * (ROW_HEIGHT + GAP);
    const unit = (WIDTH - 2 * MARGIN + GAP) / row.reduce((sum, { weight = 1 }) => sum + weight, 0);
    let nextX = MARGIN;
    return row.map((item) => {
      const x = nextX;
      nextX += unit * (item.weight ?? 1);
      return { item, x, y, width: nextX - x - GAP, height: ROW_HEIGHT };
    });
  });
}

/** A title, a note, and rows of buttons. */
export class Panel extends Board {
  private cells: ReturnType<typeof layOut> = [];

  constructor() {
    super(WIDTH, HEIGHT, METRES_PER_PIXEL);
    this.name = "Menu";
  }

  buttonAt(uv: Vector2): PanelItem | undefined {
    const across = uv.x * WIDTH;
    const down = (1 - uv.y) * HEIGHT;
    const isUnder = ({ x, y, width, height }: Box) =>
      across >= x && across <= x + width && down >= y && down <= y + height;
    const item = this.cells.find(isUnder)?.item;
    return item?.press && !item.isDisabled ? item : undefined;
  }

  show(content: PanelContent, hoveredNames: string[]): void {
    this.redraw([content, hoveredNames], () => {
      this.fill({ x: 0, y: 0, width: WIDTH, height: HEIGHT }, COLOURS.board, CORNER + GAP);
      this.fill(DOT, TONE_COLOURS[content.tone], DOT.width / 2);
      this.write(content.title, TITLE, { sizePx: 38, colour: COLOURS.text, align: "left", isBold: true });
      this.write(content.note, NOTE, { sizePx: 26, colour: COLOURS.note, align: "left" });
      this.cells = layOut(content.rows);
      for (const cell of this.cells) this.drawItem(cell.item, cell, hoveredNames.includes(cell.item.name));
    });
  }

  private drawItem({ label, press, isDisabled, isAlert }: PanelItem, box: Box, isHovered: boolean): void {
    const usual = isAlert ? COLOURS.alert : COLOURS.button;
    if (press) this.fill(box, isHovered ? COLOURS.hovered : usual, CORNER);
    const colour = isDisabled ? COLOURS.disabled : COLOURS.text;
    this.write(label, box, { sizePx: 34, colour, align: press ? "center" : "left", isBold: true });
  }
}
