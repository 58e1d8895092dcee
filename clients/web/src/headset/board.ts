import { CanvasTexture, Mesh, MeshBasicMaterial, PlaneGeometry, SRGBColorSpace } from "three";
import { make, penFor } from "../common/dom";

/** In a board's pixels, from its top left corner. */
export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface TextStyle {
  sizePx: number;
  colour: string;
  align: "left" | "center";
  isBold?: boolean;
}

const LINE_HEIGHT = 1.15;

/** A flat picture in the scene, facing +Z, to write on: a headset shows no HTML while it is immersive. */
export class Board extends Mesh<PlaneGeometry, MeshBasicMaterial> {
  private readonly pen: CanvasRenderingContext2D;
  private readonly texture: CanvasTexture;
  private shown: string | undefined;

  constructor(widthPx: number, heightPx: number, metresPerPixel: number) {
    super(new PlaneGeometry(widthPx * metresPerPixel, heightPx * metresPerPixel));
    this.pen = penFor(make("canvas", { width: widthPx, height: heightPx }));
    this.texture = Object.assign(new CanvasTexture(this.pen.canvas), { colorSpace: SRGBColorSpace, anisotropy: 4 });
    this.material = new MeshBasicMaterial({ map: this.texture, transparent: true, fog: false });
  }

  /** Clear the board and `draw`, unless it already shows this content: uploading a texture takes part of a frame. */
  protected redraw(content: unknown, draw: () => void): void {
    const key = JSON.stringify(content);
    if (key === this.shown) return;
    this.shown = key;
    this.pen.clearRect(0, 0, this.pen.canvas.width, this.pen.canvas.height);
    draw();
    this.texture.needsUpdate = true;
  }

  protected fill({ x, y, width, height }: Box, colour: string, cornerPx: number): void {
    this.pen.fillStyle = colour;
    this.pen.beginPath();
    this.pen.roundRect(x, y, width, height, cornerPx);
    this.pen.fill();
  }

  /** As many lines as fit in the box, which are centred between its top and bottom. */
  protected write(text: string, box: Box, { sizePx, colour, align, isBold }: TextStyle): void {
    this.pen.font = `${isBold ? 600 : 400} ${sizePx}px system-ui`;
    this.pen.fillStyle = colour;
    this.pen.textAlign = align;
    this.pen.textBaseline = "middle";
    const stepPx = LINE_HEIGHT * sizePx;
    const lines = this.wrap(text, box.width).slice(0, Math.max(1, Math.floor(box.height / stepPx)));
    const x = align === "left" ? box.x : box.x + box.width / 2;
    const firstY = box.y + (box.height - (lines.length - 1) * stepPx) / 2;
    for (const [index, line] of lines.entries()) this.pen.fillText(line, x, firstY + index * stepPx, box.width);
  }

  private wrap(text: string, widthPx: number): string[] {
    const lines: string[] = [];
    for (const word of text.split(" ")) {
      const longer = `${lines.at(-1)} ${word}`;
      if (lines.length && this.pen.measureText(longer).width <= widthPx) lines[lines.length - 1] = longer;
      else lines.push(word);
    }
    return lines;
  }
}
