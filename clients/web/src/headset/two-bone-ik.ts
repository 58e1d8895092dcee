import { MathUtils, type Object3D, Quaternion, type Vector3 } from "three";
import { positionOf, rotationOf } from "../body/rig";
import type { Placement } from "./devices";

const TIGHTEST_BEND_COSINE = -0.95; // 162 degrees, beyond which a limb would fold into itself

export function setWorldRotation(joint: Object3D, rotation: Quaternion): void {
  const worldToParent = rotationOf(joint.parent as Object3D).invert();
  joint.quaternion.multiplyQuaternions(worldToParent, rotation);
}

/** Bring a wrist or ankle to `goal`, bending the joint above it the positive way about `hinge`. */
export function solveTwoBoneIk(end: Object3D, hinge: Vector3, goal: Placement): void {
  const middle = end.parent as Object3D;
  const top = middle.parent as Object3D;
  const upper = middle.position;
  const lower = end.position.clone().applyQuaternion(middle.quaternion);
  const origin = positionOf(top);
  const toGoal = goal.position.clone().sub(origin);

  // Bend the limb until it is as long as the way to the goal, by the law of cosines.
  const cosine = (toGoal.lengthSq() - upper.lengthSq() - lower.lengthSq()) / (2 * upper.length() * lower.length());
  const wantedBend = Math.acos(MathUtils.clamp(cosine, TIGHTEST_BEND_COSINE, 1));
  const presentBend = Math.atan2(upper.clone().cross(lower).dot(hinge), upper.dot(lower));
  middle.quaternion.premultiply(new Quaternion().setFromAxisAngle(hinge, wantedBend - presentBend));

  // Then swing it onto the goal by the shortest arc.
  const swing = new Quaternion().setFromUnitVectors(positionOf(end).sub(origin).normalize(), toGoal.normalize());
  setWorldRotation(top, swing.multiply(rotationOf(top)));
  setWorldRotation(end, goal.rotation);
}
