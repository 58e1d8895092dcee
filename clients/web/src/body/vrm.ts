import { type VRM, type VRMHumanBoneName, VRMLoaderPlugin, VRMUtils } from "@pixiv/three-vrm";
import { Box3, Group, type Object3D, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { MOUNT_OFFSETS_M, type Skeleton } from "../messages";
import type { Avatar } from "./avatar";
import { checkGlb } from "./glb";
import { positionOf, Rig } from "./rig";

const LARGEST_MB = 300;
const LONGEST_STEP_S = 0.05; // hair flies apart over longer ones
const LONGEST_CAUSE = 200; // characters, since a loader may quote the file
const EXPORT_CURE = "Export it as VRM 0.x or 1.0, from VRoid Studio or UniVRM for example.";
/** What a model's viewpoint is when its author has left it alone. */
const UNSET_VIEWPOINTS = [new Vector3(), new Vector3(0, 0.06, 0)];
const EYES_UP_THE_HEAD = 0.35; // from the head's bone to its top, in a drawn character
const PERSON_EYES_ABOVE_HEAD_M = MOUNT_OFFSETS_M[0][1];

const boneName = (joint: string) => (joint.charAt(0).toLowerCase() + joint.slice(1)) as VRMHumanBoneName;

export async function loadVrm(file: Blob): Promise<Avatar> {
  if (file.size > LARGEST_MB * 1e6) {
    throw new Error(`The avatar is over ${LARGEST_MB} MB. Export it with smaller textures.`);
  }
  const data = await file.arrayBuffer();
  const form = checkGlb(data);
  if (form === "foreign") throw new Error(`This is not a VRM file. ${EXPORT_CURE}`);
  if (form === "cut off") throw new Error("The avatar's file is cut off. Download or copy it again.");

  const loader = new GLTFLoader().register((parser) => new VRMLoaderPlugin(parser));
  const gltf = await loader.parseAsync(data, "").catch((error: Error) => {
    // The loaders' own errors name a cause. JavaScript's mean only that they met something unexpected.
    const cause = error.name === "Error" ? error.message.slice(0, LONGEST_CAUSE) : "its file is damaged";
    throw new Error(`The avatar could not be read: ${cause}. ${EXPORT_CURE}`);
  });
  if (!gltf.userData.vrm) throw new Error(`This model has no VRM humanoid. ${EXPORT_CURE}`);
  return new VrmAvatar(gltf.userData.vrm);
}

/** How high a model's eyes are at rest: by its eye bones, its stated viewpoint, or the size of its head. */
function eyeHeight(vrm: VRM, head: Object3D): number {
  const eye = vrm.humanoid.getRawBoneNode("leftEye") ?? vrm.humanoid.getRawBoneNode("rightEye");
  if (eye) return positionOf(eye).y;
  const isStated = vrm.lookAt && !UNSET_VIEWPOINTS.some((unset) => vrm.lookAt?.offsetFromHeadBone.equals(unset));
  if (isStated) return vrm.lookAt.getLookAtWorldPosition(new Vector3()).y;
  const base = positionOf(head).y;
  const crown = new Box3().setFromObject(vrm.scene).max.y;
  return base + EYES_UP_THE_HEAD * Math.max(0, crown - base);
}

/** A VRM model, scaled so that its eyes are as high as the person's. */
class VrmAvatar implements Avatar {
  readonly rig = new Rig();
  readonly model = new Group();
  readonly head: Object3D;
  private readonly rest = new Map<string, Vector3>();
  private readonly restEyeHeight: number;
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
    this.model.updateMatrixWorld(true);
    for (const [name, bone] of Object.entries(vrm.humanoid.normalizedHumanBones)) {
      this.rest.set(name, positionOf(bone.node));
    }
    this.restEyeHeight = eyeHeight(vrm, this.head);
    if (!(this.restEyeHeight > 0 && positionOf(this.head).y > 0)) {
      throw new Error("The avatar's head is not above the floor. Export it standing in a T-pose.");
    }
  }

  fit(skeleton: Skeleton, person: Rig): void {
    const scale = (person.standing.head + PERSON_EYES_ABOVE_HEAD_M) / this.restEyeHeight;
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
