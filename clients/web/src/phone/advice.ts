import { bothSides, type Detection, type ImagePoint } from "./keypoints";

/** What the person should do to be seen whole: one or two words to read from afar, and a sentence for nearby. */
export interface Advice {
  words: string;
  detail: string;
}

const ADVICE = {
  nobody: { words: "Step in", detail: "Nobody is in view." },
  // Somebody who faces the camera has the picture's right on their own left.
  cutAtLeft: { words: "Move left", detail: "Part of you is out at the side of the picture." },
  cutAtRight: { words: "Move right", detail: "Part of you is out at the side of the picture." },
  tooLarge: { words: "Step back", detail: "You do not fit in the picture." },
  feetCut: { words: "Step back", detail: "Your feet are out of the picture." },
  aimedHigh: { words: "Tilt down", detail: "Your feet are out of the picture. Tilt the camera down." },
  headCut: { words: "Step back", detail: "Your head is out of the picture." },
  aimedLow: { words: "Tilt up", detail: "Your head is out of the picture. Tilt the camera up." },
  feetHidden: { words: "Feet hidden", detail: "Something is between the camera and your feet." },
  tooSmall: { words: "Come closer", detail: "You are too small in the picture to be tracked well." },
} satisfies Record<string, Advice>;

/** Whether only the head is missing, as it is for a camera that has been put low on the legs. */
export const lacksOnlyHead = (advice: Advice) => advice === ADVICE.headCut || advice === ADVICE.aimedLow;

const HEAD = ["nose", ...bothSides("ear")];
const ANKLES = bothSides("ankle");
const KNEES = bothSides("knee");
const HIPS = bothSides("hip");
const TRUNK = [...bothSides("shoulder"), ...HIPS];
const TRUNK_AND_LEGS = [...TRUNK, ...KNEES, ...ANKLES]; // arms may wave out of the picture

// The detector squeezes a body that is cut off into the picture, and is sure of it. So a point that is nearer to an
// edge than the flesh around it reaches counts as outside. These are fractions of the body's length in the picture.
const FOOT_BELOW_ANKLE = 0.08;
const FLESH_BESIDE_JOINT = 0.05;
const ARM_BESIDE_SPINE = 0.2;
// With this much of the picture below the lowest joint that is found, missing feet are hidden rather than cut off.
const LEG_BELOW_KNEE = 0.5;
const LEG_BELOW_HIP = 1.25;

// Fractions of the picture.
const ROOM_TO_TILT = 0.3; // with this much to spare at the other end, tilting the camera is enough
const LEGS_LOST_WITHIN = 0.5; // feet that are missing went out by the bottom if the rest comes this near it
const HEAD_LOST_WITHIN = 0.25; // and likewise a head, by the top
const SMALLEST_BODY = 0.22; // somebody who squats far away is not much less

const LYING_ASPECT = 2.5; // head and shoulders alone are up to twice as wide as they are high
const VOTE_OVER_MS = 1400; // half of this is longer than a kick or a missed detection

/** The room between some points and each edge of their picture, and the longer side of their box, in pixels. */
function margins(points: ImagePoint[], { width, height }: Detection) {
  const xs = points.map(({ x }) => x);
  const ys = points.map(({ y }) => y);
  const left = Math.min(...xs);
  const right = width - Math.max(...xs);
  const top = Math.min(...ys);
  const bottom = height - Math.max(...ys);
  const across = width - left - right;
  const down = height - top - bottom;
  return { left, right, top, bottom, length: Math.max(across, down), isLying: across > LYING_ASPECT * down };
}

/** Undefined when the whole body is in view. */
export function adviceFor(detection: Detection | undefined): Advice | undefined {
  if (!detection) return ADVICE.nobody;
  const { points, width, height } = detection;
  const found = (names: string[]) => names.flatMap((name) => points[name] ?? []);
  const body = found([...HEAD, ...TRUNK_AND_LEGS]);
  if (!body.length) return ADVICE.nobody;
  const { left, right, top, bottom, length, isLying } = margins(body, detection);

  const trunk = found(TRUNK);
  const spineX = trunk.length ? trunk.reduce((sum, { x }) => sum + x, 0) / trunk.length : width / 2;
  const isAtLeft = left < FLESH_BESIDE_JOINT * length || spineX < ARM_BESIDE_SPINE * length;
  const isAtRight = right < FLESH_BESIDE_JOINT * length || width - spineX < ARM_BESIDE_SPINE * length;
  const sideways = left < right ? ADVICE.cutAtLeft : ADVICE.cutAtRight;
  if (isAtLeft && isAtRight) return ADVICE.tooLarge;
  const isPartMissing = !found(HEAD).length || found(TRUNK_AND_LEGS).length < TRUNK_AND_LEGS.length;
  if (isAtLeft || isAtRight || (isLying && isPartMissing)) return sideways;

  const ankles = found(ANKLES);
  const legBelow = found(KNEES).length ? LEG_BELOW_KNEE : LEG_BELOW_HIP;
  if (!ankles.length && found(HIPS).length && found(HEAD).length && bottom > legBelow * length)
    return ADVICE.feetHidden;
  const areFeetCut = ankles.length ? bottom < FOOT_BELOW_ANKLE * length : bottom < LEGS_LOST_WITHIN * height;
  const isHeadCut = found(HEAD).length ? top < FLESH_BESIDE_JOINT * length : top < HEAD_LOST_WITHIN * height;
  if (areFeetCut) return top > ROOM_TO_TILT * height ? ADVICE.aimedHigh : ADVICE.feetCut;
  if (isHeadCut) return bottom > ROOM_TO_TILT * height ? ADVICE.aimedLow : ADVICE.headCut;

  if (isPartMissing) return Math.min(left, right) < Math.min(top, bottom) ? sideways : ADVICE.tooLarge;
  if (!ankles.some(({ isVisible }) => isVisible)) return ADVICE.feetHidden;
  return length < SMALLEST_BODY * Math.min(width, height) ? ADVICE.tooSmall : undefined;
}

/** Advice that does not flicker: that of most recent pictures, by majority vote. */
export class Adviser {
  advice: Advice | undefined = ADVICE.nobody;
  private votes: { advice: Advice | undefined; timeMs: number }[] = [];

  update(detection: Detection | undefined, nowMs: number): void {
    const newest = adviceFor(detection);
    this.votes = this.votes.filter(({ timeMs }) => nowMs - timeMs < VOTE_OVER_MS);
    this.votes.push({ advice: newest, timeMs: nowMs });
    const votesFor = (candidate: Advice | undefined) => this.votes.filter(({ advice }) => advice === candidate).length;
    if (votesFor(newest) > votesFor(this.advice)) this.advice = newest;
  }
}
