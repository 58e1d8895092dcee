// The room from above, with the cameras and the person. Right on the canvas is +X, and down is +Z.

import { penFor, TONE_COLOURS, type Tone } from "../common/dom";
import type { CameraReport } from "../messages";

type Vector = [number, number, number];

export interface CameraMarker extends Pick<CameraReport, "position" | "direction" | "better_position"> {
  number: number;
  tone: Tone;
}

const SIDE_PX = 300; // of the canvas's own units, however large it is shown
const SHARPNESS = 2;
const MARGIN_M = 0.7;
const LEAST_SIDE_M = 4;
const MARKER_RADIUS_PX = 11;
const BEAM = { lengthPx: 52, halfAngleRad: 0.45, opacity: 0.22 };
const DASHES_PX = [4, 4];
const COLOURS = { floor: "#151b25", grid: "#2b3442", text: "#9aa7b9", number: "#0a0d12", person: "#46beff" };

/** The square of floor that is shown. It moves in whole metres, so that it keeps still while the person sways. */
class Extent {
  readonly sideM: number;
  private readonly leftM: number;
  private readonly topM: number;

  constructor(places: Vector[]) {
    const [left, right] = wholeMetresAround(places.map(([x]) => x));
    const [top, bottom] = wholeMetresAround(places.map(([, , z]) => z));
    this.sideM = Math.max(LEAST_SIDE_M, right - left, bottom - top);
    this.leftM = left - Math.floor((this.sideM - (right - left)) / 2);
    this.topM = top - Math.floor((this.sideM - (bottom - top)) / 2);
  }

  toPixels([x, , z]: Vector): [number, number] {
    return [((x - this.leftM) * SIDE_PX) / this.sideM, ((z - this.topM) * SIDE_PX) / this.sideM];
  }
}

function wholeMetresAround(values: number[]): [number, number] {
  return [Math.floor(Math.min(...values) - MARGIN_M), Math.ceil(Math.max(...values) + MARGIN_M)];
}

/** Cameras whose place is not known are left out. */
export function drawFloorPlan(canvas: HTMLCanvasElement, cameras: CameraMarker[], person: Vector | undefined): void {
  canvas.width = SHARPNESS * SIDE_PX;
  canvas.height = SHARPNESS * SIDE_PX;
  const pen = penFor(canvas);
  pen.scale(SHARPNESS, SHARPNESS);
  pen.font = "600 13px system-ui, sans-serif";
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillStyle = COLOURS.floor;
  pen.fillRect(0, 0, SIDE_PX, SIDE_PX);

  const places = cameras.flatMap(({ position, better_position }) => [position, better_position]);
  if (!places.some(Boolean)) {
    write(pen, "No camera's place is known", SIDE_PX / 2, SIDE_PX / 2, COLOURS.text);
    return;
  }
  const extent = new Extent([...places, person].filter((place) => place !== undefined));
  drawGrid(pen, extent.sideM);
  for (const camera of cameras) drawCamera(pen, extent, camera);
  if (person) {
    const [x, y] = extent.toPixels(person);
    fillDisc(pen, x, y, COLOURS.person);
    write(pen, "You", x, y - 2 * MARKER_RADIUS_PX, COLOURS.person);
  }
}

/** Squares of a metre. */
function drawGrid(pen: CanvasRenderingContext2D, sideM: number): void {
  pen.fillStyle = COLOURS.grid;
  for (let metres = 1; metres < Math.min(sideM, SIDE_PX); metres++) {
    pen.fillRect((metres * SIDE_PX) / sideM, 0, 1, SIDE_PX);
    pen.fillRect(0, (metres * SIDE_PX) / sideM, SIDE_PX, 1);
  }
}

function drawCamera(pen: CanvasRenderingContext2D, extent: Extent, camera: CameraMarker): void {
  const { position, direction, better_position, number, tone } = camera;
  if (!position || !direction) return;
  const [x, y] = extent.toPixels(position);
  const heading = Math.atan2(direction[2], direction[0]);
  pen.fillStyle = TONE_COLOURS[tone];
  pen.globalAlpha = BEAM.opacity;
  pen.beginPath();
  pen.moveTo(x, y);
  pen.arc(x, y, BEAM.lengthPx, heading - BEAM.halfAngleRad, heading + BEAM.halfAngleRad);
  pen.fill();
  pen.globalAlpha = 1;
  fillDisc(pen, x, y, TONE_COLOURS[tone]);
  write(pen, String(number), x, y, COLOURS.number);
  if (better_position) drawBetterPlace(pen, extent.toPixels(better_position), number);
}

function drawBetterPlace(pen: CanvasRenderingContext2D, [x, y]: [number, number], number: number): void {
  pen.strokeStyle = TONE_COLOURS.wait;
  pen.lineWidth = 2;
  pen.setLineDash(DASHES_PX);
  pen.beginPath();
  pen.arc(x, y, MARKER_RADIUS_PX, 0, 2 * Math.PI);
  pen.stroke();
  write(pen, String(number), x, y, TONE_COLOURS.wait);
}

function fillDisc(pen: CanvasRenderingContext2D, x: number, y: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, MARKER_RADIUS_PX, 0, 2 * Math.PI);
  pen.fill();
}

function write(pen: CanvasRenderingContext2D, text: string, x: number, y: number, colour: string): void {
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}
