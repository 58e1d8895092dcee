import { penFor, SIDE_COLOURS } from "../common/dom";
import type { Detection } from "./keypoints";

const SIDE = ["index", "wrist", "elbow", "shoulder", "hip", "knee", "ankle", "heel", "big_toe", "ankle"];
const MIDDLE_COLOUR = "#ffffff";
const CHAINS = [
  { colour: MIDDLE_COLOUR, names: ["left_shoulder", "right_shoulder"] },
  { colour: MIDDLE_COLOUR, names: ["left_hip", "right_hip"] },
  { colour: MIDDLE_COLOUR, names: ["left_ear", "nose", "right_ear"] },
  { colour: SIDE_COLOURS.Left, names: SIDE.map((part) => `left_${part}`) },
  { colour: SIDE_COLOURS.Right, names: SIDE.map((part) => `right_${part}`) },
];
const CANVAS_SIDE_PX = 1280; // the longer one: sharp on a phone, however small the pictures that are sent
const BONE_WIDTH_PX = 8;
const JOINT_RADIUS_PX = 9;

/** The skeleton, on a canvas that lies over the video and is mirrored with it. */
export class Overlay {
  private readonly pen: CanvasRenderingContext2D;

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.pen = penFor(canvas);
  }

  clear(): void {
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
  }

  draw(detection: Detection | undefined): void {
    this.clear();
    if (!detection) return;
    const { pen, canvas } = this;
    const scale = CANVAS_SIDE_PX / Math.max(detection.width, detection.height);
    const width = Math.round(scale * detection.width);
    const height = Math.round(scale * detection.height);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.lineCap = "round";
    pen.lineWidth = BONE_WIDTH_PX;

    for (const { colour, names } of CHAINS) {
      const bones = new Path2D();
      const joints = new Path2D();
      const points = names.map((name) => detection.points[name]);
      for (const [index, point] of points.entries()) {
        if (!point?.isVisible) continue;
        const x = scale * point.x;
        const y = scale * point.y;
        if (points[index - 1]?.isVisible) bones.lineTo(x, y);
        else bones.moveTo(x, y);
        joints.moveTo(x, y);
        joints.arc(x, y, JOINT_RADIUS_PX, 0, 2 * Math.PI);
      }
      pen.strokeStyle = colour;
      pen.stroke(bones);
      pen.fillStyle = colour;
      pen.fill(joints);
    }
  }
}
