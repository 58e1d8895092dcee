import type { Sighting } from "./sighting";

const EDGE = 0.015;
const SIDE = 0.1;
const SMALLEST = 0.22; // of the picture; somebody who squats far away is not much less
const STEADY_MS = 700;

/** What the person should do to be seen whole, or "" if nothing. */
export function adviceFor(sighting: Sighting | undefined): string {
  const points = Object.values(sighting ?? {}).filter((point) => point !== undefined);
  if (!sighting || !points.length) return "Step into view";
  const inside = (name: string) => Math.abs((sighting[name]?.y ?? 1) - 0.5) < 0.5 - EDGE;
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
  const head = ["nose", "left_ear", "right_ear"].some(inside);
  const feet = ["left_ankle", "right_ankle"].some(inside);
  const middle = xs.reduce((sum, x) => sum + x) / xs.length;

  if (middle < SIDE || middle > 1 - SIDE) return "Move towards the middle of the picture";
  if (!feet && top > 0.35 && bottom > 0.75) return "Tilt the camera down, your feet are out of frame";
  if (!feet) return bottom > 0.7 ? "Step back, your feet are out of frame" : "Something is hiding your feet";
  if (!head && top < 0.2) {
    return bottom < 0.7 ? "Tilt the camera up, your head is out of frame" : "Step back, your head is out of frame";
  }
  return Math.max(bottom - top, Math.max(...xs) - Math.min(...xs)) < SMALLEST ? "Come closer" : "";
}

/** Advice that does not flicker: it changes once the old advice has been wrong for a while. */
export class Adviser {
  advice = adviceFor(undefined);
  private lastRight = -Infinity;

  see(sighting: Sighting | undefined, now: number): void {
    const advice = adviceFor(sighting);
    if (advice === this.advice || now - this.lastRight > STEADY_MS) [this.advice, this.lastRight] = [advice, now];
  }
}
