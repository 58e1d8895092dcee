import { penFor, SIDE_COLOURS } from "../common/dom";
import type { Sighting } from "./sighting";

const SIDE = "index wrist elbow shoulder hip knee ankle heel big_toe ankle".split(" ");
const LINES: [string, string[]][] = [
  ["#ffffff", ["left_shoulder", "right_shoulder"]],
  ["#ffffff", ["left_hip", "right_hip"]],
  ["#ffffff", ["left_ear", "nose", "right_ear"]],
  [SIDE_COLOURS.Left, SIDE.map((part) => `left_${part}`)],
  [SIDE_COLOURS.Right, SIDE.map((part) => `right_${part}`)],
];

/** Draw the skeleton on a canvas that lies over the video and is mirrored with it. */
export function drawSighting(canvas: HTMLCanvasElement, video: HTMLVideoElement, sighting: Sighting = {}): void {
  const [width, height] = [video.videoWidth, video.videoHeight];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = penFor(canvas);
  pen.clearRect(0, 0, width, height);
  pen.lineCap = "round";
  pen.lineWidth = Math.max(width, height) / 170;
  for (const [colour, names] of LINES) {
    const [bones, joints] = [new Path2D(), new Path2D()];
    for (const [index, name] of names.entries()) {
      const point = sighting[name];
      if (!point) continue;
      const [x, y] = [point.x * width, point.y * height];
      bones[sighting[names[index - 1] ?? ""] ? "lineTo" : "moveTo"](x, y);
      joints.moveTo(x, y);
      joints.arc(x, y, 1.1 * pen.lineWidth, 0, 2 * Math.PI);
    }
    pen.strokeStyle = pen.fillStyle = colour;
    pen.stroke(bones);
    pen.fill(joints);
  }
}
