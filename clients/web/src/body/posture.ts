import { Quaternion, Vector3 } from "three";
import { floats } from "../common/link";
import type { Pose } from "../messages";

/** Where the hips are, and each joint's local rotation in the skeleton's order. */
export interface Posture {
  root: Vector3;
  rotations: Quaternion[];
}

export function postureOf(pose: Pose): Posture {
  const numbers = floats(pose.rotations);
  const rotations = Array.from({ length: numbers.length / 4 }, (_, joint) =>
    new Quaternion().fromArray(numbers, 4 * joint),
  );
  return { root: new Vector3(...pose.root), rotations };
}

/** The posture `share` of the way from one to another. Above 1, the movement carries on. */
export function blend(from: Posture, to: Posture, share: number): Posture {
  return {
    root: from.root.clone().lerp(to.root, share),
    rotations: from.rotations.map((rotation, joint) => rotation.clone().slerp(to.rotations[joint] ?? rotation, share)),
  };
}
