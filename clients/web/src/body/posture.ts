import { Quaternion, Vector3 } from "three";
import { floats } from "../common/link";
import type { Pose, Skeleton } from "../messages";

const UP = new Vector3(0, 1, 0);
const FORWARD = new Vector3(0, 0, 1);
/** How far each arm hangs below the T-pose in a figure that stands at ease, in radians about +Z. */
const ARM_DROPS: Record<string, number> = { LeftUpperArm: -1.2, RightUpperArm: 1.2 };

/** Where the hips are, and each joint's local rotation in the skeleton's order. */
export interface Posture {
  root: Vector3;
  rotations: Quaternion[];
}

export function postureOf(pose: Pose): Posture {
  const xyzw = floats(pose.rotations);
  const rotations = Array.from({ length: xyzw.length / 4 }, (_, joint) => new Quaternion().fromArray(xyzw, 4 * joint));
  return { root: new Vector3(...pose.root), rotations };
}

/** The posture a `fraction` of the way from one to another. Above 1, the movement carries on. */
export function blend(from: Posture, to: Posture, fraction: number): Posture {
  return {
    root: from.root.clone().lerp(to.root, fraction),
    rotations: from.rotations.map((start, joint) => start.clone().slerp(to.rotations[joint] ?? start, fraction)),
  };
}

/** The yaw from +Z of a joint with this world rotation. It goes by the joint's X axis, which stays level in a bow. */
export function headingOf(rotation: Quaternion): number {
  const across = new Vector3(1, 0, 0).applyQuaternion(rotation);
  return Math.atan2(-across.z, across.x);
}

/** Standing at ease, where `last` was and facing as it did, or else at the origin. */
export function standingPosture({ names }: Skeleton, hipsHeightM: number, last?: Posture): Posture {
  const rotations = names.map((name) => new Quaternion().setFromAxisAngle(FORWARD, ARM_DROPS[name] ?? 0));
  if (last?.rotations[0]) rotations[0]?.setFromAxisAngle(UP, headingOf(last.rotations[0]));
  return { root: new Vector3(last?.root.x, hipsHeightM, last?.root.z), rotations };
}
