import { Group, type Object3D, Quaternion, Vector3 } from "three";
import type { Skeleton } from "../messages";
import type { Posture } from "./posture";

const ANKLE_HEIGHT_M = 0.075;
/** An avatar that lacks one of these gives its rotation to its parent, and any other joint's to its children. */
const BENDS_WITH_PARENT = ["Chest", "UpperChest"];

/** A tree of named joints in the project's frame: at zero rotation, a T-pose that faces +Z. It may lack some. */
export class Rig extends Group {
  private readonly joints = new Map<string, Object3D>();
  private skeleton: Skeleton | undefined;
  /** The heights of the Hips and Head joints when standing, in metres. */
  readonly standing = { hips: 0, head: 0 };

  /** Take the skeleton's own proportions, or the rest positions of an avatar's bones. */
  shape(skeleton: Skeleton, rest: Map<string, Vector3> = restPositions(skeleton)): void {
    this.skeleton = skeleton;
    for (const [index, name] of skeleton.names.entries()) {
      const position = rest.get(name);
      if (!position) continue;
      const parent = this.parentOf(index);
      const joint = this.joints.get(name) ?? Object.assign(new Group(), { name });
      joint.position.subVectors(position, rest.get(parent?.name ?? "") ?? new Vector3());
      if (!joint.parent) (parent ?? this).add(joint);
      this.joints.set(name, joint);
    }
    Object.assign(this.standing, { hips: rest.get("Hips")?.y, head: rest.get("Head")?.y });
  }

  has(name: string): boolean {
    return this.joints.has(name);
  }

  /** For the joints that every humanoid has. */
  joint(name: string): Object3D {
    return this.joints.get(name) as Object3D;
  }

  [Symbol.iterator](): Iterator<Object3D> {
    return this.joints.values();
  }

  /** A missing joint's rotation goes to its neighbour, so that what hangs from it still points the right way. */
  pose({ root, rotations }: Posture): void {
    const passedOn: (Quaternion | undefined)[] = [];
    for (const [index, name] of this.skeleton?.names.entries() ?? []) {
      const inherited = passedOn[this.skeleton?.parents[index] ?? -1];
      const own = rotations[index] ?? new Quaternion();
      const rotation = inherited ? inherited.clone().multiply(own) : own;
      if (this.has(name)) this.joint(name).quaternion.copy(rotation);
      else if (BENDS_WITH_PARENT.includes(name)) this.parentOf(index)?.quaternion.multiply(rotation);
      else passedOn[index] = rotation;
    }
    this.joint("Hips").position.copy(root);
  }

  private parentOf(index: number): Object3D | undefined {
    const parent = this.skeleton?.parents[index] ?? -1;
    return parent < 0 ? undefined : (this.joints.get(this.skeleton?.names[parent] ?? "") ?? this.parentOf(parent));
  }
}

function restPositions({ names, parents, offsets }: Skeleton): Map<string, Vector3> {
  const positions: Vector3[] = [];
  for (const [index, offset] of offsets.entries()) {
    positions.push(new Vector3(...offset).add(positions[parents[index] ?? -1] ?? new Vector3()));
  }
  const lift = new Vector3(0, ANKLE_HEIGHT_M - (positions[names.indexOf("LeftFoot")]?.y ?? 0), 0);
  return new Map(positions.map((position, index) => [names[index] ?? "", position.add(lift)]));
}

export const positionOf = (joint: Object3D) => joint.getWorldPosition(new Vector3());
export const rotationOf = (joint: Object3D) => joint.getWorldQuaternion(new Quaternion());
