import assert from "node:assert/strict";
import { test } from "node:test";
import { Euler, Quaternion, Vector3 } from "three";
import { positionOf, Rig } from "../src/body/rig";
import { Attachment } from "../src/headset/attachment";
import { jointOn } from "../src/headset/devices";

const bones = [
  ["Hips", "", [0, 0, 0]],
  ["Head", "Hips", [0, 0.65, 0]],
];
for (const [side, x] of [
  ["Left", 1],
  ["Right", -1],
]) {
  bones.push(
    [`${side}UpperArm`, "Hips", [0.18 * x, 0.5, 0]],
    [`${side}LowerArm`, `${side}UpperArm`, [0.28 * x, 0, 0]],
    [`${side}Hand`, `${side}LowerArm`, [0.25 * x, 0, 0]],
    [`${side}UpperLeg`, "Hips", [0.09 * x, 0, 0]],
    [`${side}LowerLeg`, `${side}UpperLeg`, [0, -0.41, 0]],
    [`${side}Foot`, `${side}LowerLeg`, [0, -0.41, 0]],
  );
}
const names = bones.map(([name]) => name);
const skeleton = {
  names,
  parents: bones.map(([, parent]) => names.indexOf(parent)),
  offsets: bones.map((bone) => bone[2]),
};
const posture = { root: new Vector3(0, 0.895, 0), rotations: names.map(() => new Quaternion()) };
const device = (...position) => ({
  position: new Vector3(...position),
  rotation: new Quaternion().setFromEuler(new Euler(0, Math.PI, 0)),
});

/** The server's body stands in a T-pose, while the devices take each of these places in turn for 0.1 s. */
function attach(...steps) {
  const [rig, person, attachment] = [new Rig(), new Rig(), new Attachment()];
  for (const devices of steps) {
    for (const each of [rig, person]) {
      each.shape(skeleton);
      each.pose(posture);
    }
    attachment.apply(rig, person, devices, 0.1);
  }
  return (name) => positionOf(rig.joint(name));
}

test("the head goes with the headset, over feet that stay and knees that bend forward", () => {
  const Head = device(0.03, 1.45, 0.1);
  const at = attach({ Head });
  assert(at("Head").distanceTo(jointOn(Head, "Head").position) < 1e-6);
  assert(at("LeftFoot").distanceTo(new Vector3(0.09, 0.075, 0)) < 1e-6);
  assert(at("LeftLowerLeg").z > 0.1);
});

test("a hand goes with a controller that the server follows, but not with one that was put down", () => {
  const Head = device(0, 1.57, 0.09);
  const before = { Head, Left: device(0.69, 1.325, 0), Right: device(-0.3, 1, 0.2) };
  const now = { ...before, Left: device(0.55, 1.3, 0.15) };
  const at = attach(before, before, now);
  assert(at("LeftHand").distanceTo(jointOn(now.Left, "Left").position) < 1e-6);
  assert(at("RightHand").distanceTo(new Vector3(-0.71, 1.395, 0)) < 1e-6);
});
