import { MathUtils, type Object3D, Quaternion, type Vector3 } from "three";
import { positionOf, rotationOf } from "../body/rig";
import type { Placement } from "./devices";

export function setWorldRotation(joint: Object3D, rotation: Quaternion): void {
  joint.quaternion.copy(
    rotationOf(joint.parent as Object3D)
      .invert()
      .multiply(rotation),
  );
}

/** Two-bone IK: bring a wrist or ankle to `goal`, bending the joint above it the positive way about `hinge`. */
export function reach(end: Object3D, hinge: Vector3, goal: Placement): void {
  const middle = end.parent as Object3D;
  const top = middle.parent as Object3D;
  const [upper, lower] = [middle.position, end.position.clone().applyQuaternion(middle.quaternion)];
  const origin = positionOf(top);
  const wanted = goal.position.clone().sub(origin);

  const cosine = (wanted.lengthSq() - upper.lengthSq() - lower.lengthSq()) / (2 * upper.length() * lower.length());
  const bend = Math.atan2(upper.clone().cross(lower).dot(hinge), upper.dot(lower));
  middle.quaternion.premultiply(
    new Quaternion().setFromAxisAngle(hinge, Math.acos(MathUtils.clamp(cosine, -0.95, 1)) - bend),
  );

  const swing = new Quaternion().setFromUnitVectors(positionOf(end).sub(origin).normalize(), wanted.normalize());
  setWorldRotation(top, swing.multiply(rotationOf(top)));
  setWorldRotation(end, goal.rotation);
}
