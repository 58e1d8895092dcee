import { CanvasTexture, Mesh, MeshBasicMaterial, PlaneGeometry, SRGBColorSpace, type Vector2 } from "three";
import { make, penFor } from "../common/dom";

const [WIDTH, HEIGHT, MARGIN, GAP, ROW, FIRST_ROW] = [640, 560, 28, 14, 96, 216];
const METRES_A_PIXEL = 0.0008;
const DOTS = { good: "#5fd68a", wait: "#ffb347", bad: "#ff7b7b" };

/** A button, or without `press` a label. */
export interface Item {
  name: string;
  label: string;
  press?: () => void;
  alert?: boolean;
  weight?: number;
}

export interface Content {
  title: string;
  tone: keyof typeof DOTS;
  note: string;
  rows: Item[][];
}

/** A board of buttons in the scene, since a headset shows no HTML while it is immersive. */
export class Panel extends Mesh<PlaneGeometry, MeshBasicMaterial> {
  private readonly pen = penFor(make("canvas", { width: WIDTH, height: HEIGHT }));
  private readonly texture = new CanvasTexture(this.pen.canvas);
  private boxes: { item: Item; x: number; y: number; width: number }[] = [];
  private drawn = "";

  constructor() {
    super(new PlaneGeometry(WIDTH * METRES_A_PIXEL, HEIGHT * METRES_A_PIXEL));
    this.name = "Menu";
    Object.assign(this.texture, { colorSpace: SRGBColorSpace, anisotropy: 4 });
    this.material = new MeshBasicMaterial({ map: this.texture, transparent: true, fog: false });
  }

  buttonAt(uv: Vector2): Item | undefined {
    const [across, down] = [uv.x * WIDTH, (1 - uv.y) * HEIGHT];
    return this.boxes.find(
      ({ item, x, y, width }) => item.press && across >= x && across <= x + width && down >= y && down <= y + ROW,
    )?.item;
  }

  show(content: Content, hovered: (string | undefined)[]): void {
    const key = JSON.stringify([content, hovered]);
    if (key === this.drawn) return;
    this.drawn = key;
    this.layOut(content.rows);
    this.pen.clearRect(0, 0, WIDTH, HEIGHT);
    this.box("#1a202af2", 0, 0, WIDTH, HEIGHT, 36);
    this.box(DOTS[content.tone], MARGIN + 4, 44, 24, 24, 12);
    this.text(content.title, "600 38px", "#e8ecf2", MARGIN + 44, 57, "left");
    this.paragraph(content.note);
    for (const { item, x, y, width } of this.boxes) {
      const colour = hovered.includes(item.name) ? "#2c7fb0" : item.alert ? "#b92f3a" : "#303c4e";
      if (item.press) this.box(colour, x, y, width, ROW, 20);
      this.text(item.label, "600 34px", "#e8ecf2", x + width / 2, y + ROW / 2, "center");
    }
    this.texture.needsUpdate = true;
  }

  private layOut(rows: Item[][]): void {
    this.boxes = rows.flatMap((row, index) => {
      const unit = (WIDTH - 2 * MARGIN + GAP) / row.reduce((sum, { weight = 1 }) => sum + weight, 0);
      let right = MARGIN;
      return row.map((item) => {
        const x = right;
        right += unit * (item.weight ?? 1);
        return { item, x, y: FIRST_ROW + index * (ROW + GAP), width: right - x - GAP };
      });
    });
  }

  private paragraph(text: string): void {
    this.pen.font = "26px system-ui";
    const lines = [""];
    for (const word of text.split(" ")) {
      if (this.pen.measureText(lines.at(-1) + word).width > WIDTH - 2 * MARGIN) lines.push("");
      lines[lines.length - 1] += `${word} `;
    }
    for (const [index, line] of lines.slice(0, 4).entries())
      this.text(line, "26px", "#b4bfce", MARGIN, 104 + 30 * index, "left");
  }

  private box(fillStyle: string, x: number, y: number, width: number, height: number, radius: number): void {
    Object.assign(this.pen, { fillStyle }).beginPath();
    this.pen.roundRect(x, y, width, height, radius);
    this.pen.fill();
  }

  private text(text: string, font: string, fillStyle: string, x: number, y: number, textAlign: CanvasTextAlign): void {
    Object.assign(this.pen, { font: `${font} system-ui`, fillStyle, textAlign, textBaseline: "middle" }).fillText(
      text,
      x,
      y,
    );
  }
}
