import { MathUtils, type Object3D, Vector3 } from "three";
import { positionOf, type Rig, rotationOf } from "../body/rig";
import { jointOn, type Placement, SIDES, type Worn } from "./devices";
import { reach, setWorldRotation } from "./reach";

const KNEE = new Vector3(1, 0, 0);
const ELBOWS = { Left: new Vector3(0, -1, 0), Right: new Vector3(0, 1, 0) };
const LONGEST_LEAN_M = 0.25; // beyond this the poses have stopped, and the feet come along
const LEAN_BACK_M = 0.16;
const TRAIL_S = 0.5;
const HELD_WITHIN_M = 0.08;
const HANDOVER_S = 0.2;

const placementOf = (joint: Object3D): Placement => ({ position: positionOf(joint), rotation: rotationOf(joint) });

/** Somebody who looks down wants to see their legs, so the chest draws back out of the way. */
function leanBack({ rotation }: Placement): Vector3 {
  const down = Math.max(0, new Vector3(0, 0, 1).applyQuaternion(rotation).y);
  const right = new Vector3(1, 0, 0).applyQuaternion(rotation);
  return new Vector3(-right.z, 0, right.x).multiplyScalar(LEAN_BACK_M * down ** 2);
}

/** One hand's hold on its controller. The server decides: it holds it if its wrist goes where the controller has been. */
class Grasp {
  private trail: { age: number; position: Vector3 }[] = [];
  private wrist: Placement | undefined;
  private firmness = 0;

  /** Where the hand belongs, given where it would be with no controller. */
  place(free: Placement, served: Vector3, wrist: Placement | undefined, elapsedS: number): Placement {
    for (const point of this.trail) point.age += elapsedS;
    this.trail = this.trail.filter(({ age }, index) => age < TRAIL_S || index === this.trail.length - 1);
    if (wrist) this.trail.push({ age: 0, position: wrist.position });
    const held = wrist && this.trail.some(({ position }) => position.distanceTo(served) < HELD_WITHIN_M);
    this.firmness = MathUtils.clamp(this.firmness + (held ? elapsedS : -elapsedS) / HANDOVER_S, 0, 1);
    this.wrist = wrist ?? this.wrist;
    if (!this.wrist) return free;
    return {
      position: free.position.lerp(this.wrist.position, this.firmness),
      rotation: free.rotation.slerp(this.wrist.rotation, this.firmness),
    };
  }
}

/** The server's pose is some tens of milliseconds old. This puts its head and hands where the devices are now. */
export class Attachment {
  private readonly grasps = { Left: new Grasp(), Right: new Grasp() };

  apply(rig: Rig, person: Rig, devices: Worn, elapsedS: number): void {
    const head = jointOn(devices.Head, "Head");
    const shift = head.position.add(leanBack(devices.Head)).sub(positionOf(rig.joint("Head")));
    const drag = shift.clone().setLength(Math.max(0, shift.length() - LONGEST_LEAN_M));
    const feet = SIDES.map((side) => rig.joint(`${side}Foot`)).map((joint) => ({ joint, ...placementOf(joint) }));
    rig.joint("Hips").position.add(shift);
    setWorldRotation(rig.joint("Head"), head.rotation);
    for (const { joint, position, rotation } of feet) reach(joint, KNEE, { position: position.add(drag), rotation });

    for (const side of SIDES) {
      const [hand, device] = [rig.joint(`${side}Hand`), devices[side]];
      const served = positionOf(person.joint(`${side}Hand`));
      reach(
        hand,
        ELBOWS[side],
        this.grasps[side].place(placementOf(hand), served, device && jointOn(device, side), elapsedS),
      );
    }
  }
}
