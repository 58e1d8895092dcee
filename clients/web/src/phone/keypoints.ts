export const bothSides = (...parts: string[]) => parts.flatMap((part) => [`left_${part}`, `right_${part}`]);

/** The order of a pose's `keypoints`. */
export const POINTS = [
  "nose",
  ...bothSides("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"),
  "neck",
  "head_top",
  ...bothSides("heel", "big_toe", "index", "pinky"),
];

const LEAST_VISIBLE_CONFIDENCE = 0.4;

export interface Size {
  width: number;
  height: number;
}

/** In pixels from the picture's top left corner. A point that is not visible is hidden behind something. */
export interface ImagePoint {
  x: number;
  y: number;
  isVisible: boolean;
}

/** The person whom the server found in one picture. A point that is left out is beyond the picture's edge. */
export interface Detection extends Size {
  points: Partial<Record<string, ImagePoint>>;
}

/** From a pose's rows of x, y and confidence. */
export function toDetection(rows: Float32Array, { width, height }: Size): Detection {
  const points: Detection["points"] = {};
  for (const [index, name] of POINTS.entries()) {
    const [x = 0, y = 0, confidence = 0] = rows.subarray(3 * index);
    if (confidence > 0) points[name] = { x, y, isVisible: confidence > LEAST_VISIBLE_CONFIDENCE };
  }
  return { width, height, points };
}
