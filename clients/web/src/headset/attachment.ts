import { MathUtils, type Object3D, Vector3 } from "three";
import { positionOf, type Rig, rotationOf } from "../body/rig";
import { type DevicePlacements, jointOn, type Placement, SIDES } from "./devices";
import { setWorldRotation, solveTwoBoneIk } from "./two-bone-ik";

const KNEE_HINGE = new Vector3(1, 0, 0);
const ELBOW_HINGES = { Left: new Vector3(0, -1, 0), Right: new Vector3(0, 1, 0) };
const LONGEST_LEAN_M = 0.25; // beyond this the poses have stopped, and the feet come along
const LEAN_BACK_M = 0.16; // when looking straight down
const TRAIL_S = 0.5; // longer than the server's poses lag behind the controllers
const HELD_WITHIN_M = 0.08;
const HANDOVER_S = 0.2; // from a free hand to one on its controller, and back

const placementOfJoint = (joint: Object3D): Placement => ({ position: positionOf(joint), rotation: rotationOf(joint) });

/** Somebody who looks down wants to see their legs, so the chest draws back out of the way. */
function leanBack({ rotation }: Placement): Vector3 {
  const down = Math.max(0, new Vector3(0, 0, 1).applyQuaternion(rotation).y);
  const right = new Vector3(1, 0, 0).applyQuaternion(rotation);
  return new Vector3(-right.z, 0, right.x).multiplyScalar(LEAN_BACK_M * down ** 2);
}

/** One hand's hold on its controller. The server decides: it holds it if its wrist goes where the controller has been. */
class Grasp {
  private trail: { ageS: number; position: Vector3 }[] = [];
  private lastWrist: Placement | undefined;
  /** From 0 for a free hand to 1 for one on its controller. */
  private weight = 0;

  /** Where the hand belongs, given where it would be with no controller, and where the controller puts its `wrist`. */
  place(free: Placement, serverWrist: Vector3, wrist: Placement | undefined, elapsedS: number): Placement {
    for (const point of this.trail) point.ageS += elapsedS;
    this.trail = this.trail.filter(({ ageS }, index) => ageS < TRAIL_S || index === this.trail.length - 1);
    if (wrist) this.trail.push({ ageS: 0, position: wrist.position });

    const isHeld = wrist && this.trail.some(({ position }) => position.distanceTo(serverWrist) < HELD_WITHIN_M);
    this.weight = MathUtils.clamp(this.weight + (isHeld ? elapsedS : -elapsedS) / HANDOVER_S, 0, 1);
    this.lastWrist = wrist ?? this.lastWrist;
    if (!this.lastWrist) return free;
    return {
      position: free.position.lerp(this.lastWrist.position, this.weight),
      rotation: free.rotation.slerp(this.lastWrist.rotation, this.weight),
    };
  }
}

/** The server's pose is some tens of milliseconds old. This puts its head and hands where the devices are now. */
export class Attachment {
  private readonly grasps = { Left: new Grasp(), Right: new Grasp() };

  /** `rig` is the avatar's, and is altered. `person` is the body as the server has it. */
  apply(rig: Rig, person: Rig, devices: DevicePlacements, elapsedS: number): void {
    const head = jointOn(devices.Head, "Head");
    head.position.y *= rig.standing.head / person.standing.head; // a large head's joint is further below its eyes
    head.position.add(leanBack(devices.Head));
    moveHeadOverFeet(rig, head);

    for (const side of SIDES) {
      const hand = rig.joint(`${side}Hand`);
      const controller = devices[side];
      const wrist = controller && jointOn(controller, side);
      const serverWrist = positionOf(person.joint(`${side}Hand`));
      const goal = this.grasps[side].place(placementOfJoint(hand), serverWrist, wrist, elapsedS);
      solveTwoBoneIk(hand, ELBOW_HINGES[side], goal);
    }
  }
}

/** Shift the whole body to bring its head to `goal`, and then bend the legs to put the feet back. */
function moveHeadOverFeet(rig: Rig, goal: Placement): void {
  const shift = goal.position.clone().sub(positionOf(rig.joint("Head")));
  const drag = shift.clone().setLength(Math.max(0, shift.length() - LONGEST_LEAN_M));
  const feet = SIDES.map((side) => rig.joint(`${side}Foot`)).map((joint) => ({ joint, ...placementOfJoint(joint) }));
  rig.joint("Hips").position.add(shift);
  setWorldRotation(rig.joint("Head"), goal.rotation);
  for (const { joint, position, rotation } of feet) {
    solveTwoBoneIk(joint, KNEE_HINGE, { position: position.add(drag), rotation });
  }
}
