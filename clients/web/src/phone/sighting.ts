const SURE = 0.4;
const both = (parts: string) => parts.split(" ").flatMap((part) => [`left_${part}`, `right_${part}`]);

/** The order of a pose's `keypoints`. */
export const POINTS = [
  "nose",
  ...both("eye ear shoulder elbow wrist hip knee ankle"),
  "neck",
  "head_top",
  ...both("heel big_toe index pinky"),
];

/** The points that the server is sure of, by name, as fractions of the picture's width and height. */
export type Sighting = Partial<Record<string, { x: number; y: number }>>;

export function toSighting(rows: Float32Array, width: number, height: number): Sighting {
  const sighting: Sighting = {};
  for (const [index, name] of POINTS.entries()) {
    const [x = 0, y = 0, confidence = 0] = rows.subarray(3 * index);
    if (confidence > SURE) sighting[name] = { x: x / width, y: y / height };
  }
  return sighting;
}
