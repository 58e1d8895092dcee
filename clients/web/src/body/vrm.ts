import { type VRM, type VRMHumanBoneName, VRMLoaderPlugin, VRMUtils } from "@pixiv/three-vrm";
import { Group, type Object3D, type Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import type { Skeleton } from "../messages";
import type { Avatar } from "./avatar";
import { positionOf, Rig } from "./rig";

const LARGEST_MB = 300;
const LONGEST_STEP_S = 0.05; // hair flies apart over longer ones

const boneName = (joint: string) => (joint.charAt(0).toLowerCase() + joint.slice(1)) as VRMHumanBoneName;

export async function loadVrm(file: Blob): Promise<Avatar> {
  if (file.size > LARGEST_MB * 1e6)
    throw new Error(`The avatar is over ${LARGEST_MB} MB. Export it with smaller textures.`);
  const loader = new GLTFLoader().register((parser) => new VRMLoaderPlugin(parser));
  const cure = "Export it as VRM 0.x or 1.0, from VRoid Studio or UniVRM for example.";
  const gltf = await loader.parseAsync(await file.arrayBuffer(), "").catch((error: Error) => {
    const cause = error instanceof SyntaxError ? "it is not a VRM file" : error.message.slice(0, 200);
    throw new Error(`The avatar could not be read: ${cause}. ${cure}`);
  });
  if (!gltf.userData.vrm) throw new Error(`This model has no VRM humanoid. ${cure}`);
  return new VrmAvatar(gltf.userData.vrm);
}

/** A VRM model, scaled so that its head is as high as the person's. */
class VrmAvatar implements Avatar {
  readonly rig = new Rig();
  readonly model = new Group();
  readonly head: Object3D;
  private readonly rest = new Map<string, Vector3>();
  private readonly flip: number; // 0.x faces -Z, so its own frame is ours turned half round
  private readonly springs: { settings: { stiffness: number; hitRadius: number; gravityPower: number } }[];

  constructor(private readonly vrm: VRM) {
    VRMUtils.combineSkeletons(vrm.scene);
    VRMUtils.rotateVRM0(vrm);
    this.flip = vrm.meta.metaVersion === "0" ? -1 : 1;
    this.head = vrm.humanoid.getRawBoneNode("head") as Object3D;
    this.springs = [...(vrm.springBoneManager?.joints ?? [])];
    this.model.add(vrm.scene);
    vrm.scene.traverse((part) => Object.assign(part, { frustumCulled: false })); // its bounds stay where it was made
    for (const [name, bone] of Object.entries(vrm.humanoid.normalizedHumanBones))
      this.rest.set(name, positionOf(bone.node));
    if (!(this.restHeight > 0))
      throw new Error("The avatar's head is not above the floor. Export it standing in a T-pose.");
  }

  private get restHeight(): number {
    return this.rest.get("head")?.y ?? 0;
  }

  fit(skeleton: Skeleton, person: Rig): void {
    const scale = person.standing.head / this.restHeight;
    this.scaleSprings(scale / this.model.scale.x);
    this.model.scale.setScalar(scale);
    const rest = new Map<string, Vector3>();
    for (const name of skeleton.names) {
      const position = this.rest.get(boneName(name));
      if (position) rest.set(name, position.clone().multiplyScalar(scale));
    }
    this.rig.shape(skeleton, rest);
  }

  update(elapsedS: number): void {
    for (const { name, quaternion, position } of this.rig) {
      const bone = this.vrm.humanoid.getNormalizedBoneNode(boneName(name)) as Object3D;
      bone.quaternion.set(this.flip * quaternion.x, quaternion.y, this.flip * quaternion.z, quaternion.w);
      if (name !== "Hips") continue;
      bone.position.set(this.flip * position.x, position.y, this.flip * position.z).divideScalar(this.model.scale.x);
    }
    this.vrm.update(Math.min(elapsedS, LONGEST_STEP_S));
  }

  dispose(): void {
    VRMUtils.deepDispose(this.vrm.scene);
  }

  /** three-vrm simulates hair and clothes in world units, whatever the model's scale. */
  private scaleSprings(factor: number): void {
    for (const { settings } of this.springs) {
      settings.stiffness *= factor;
      settings.hitRadius *= factor;
      settings.gravityPower *= factor;
    }
    for (const { shape } of this.vrm.springBoneManager?.colliders ?? []) {
      if ("radius" in shape) shape.radius = Number(shape.radius) * factor;
    }
  }
}
