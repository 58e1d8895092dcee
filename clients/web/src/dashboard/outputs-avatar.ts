// Reads the rest pose of a VRM file's bones. Only that goes to the server: meshes and textures are never read.

import { Matrix4, Quaternion, Vector3 } from "three";
import type { AvatarBone, AvatarSkeleton } from "../messages";

const HEADER_BYTES = 20; // a binary glTF's own header, and that of its first chunk, which is JSON
const JSON_LENGTH_AT = 12;
const UNTRACKED_BONES = /thumb|index|middle|ring|little|eye|jaw/i;
const DECIMALS = 6;
// VRM 0.x faces -Z. Seen from a frame that is turned half round, it faces +Z as we and VRM 1.0 do.
const HALF_TURN = new Matrix4().makeScale(-1, 1, -1);

interface GltfNode {
  children?: number[];
  matrix?: number[];
  translation?: number[];
  rotation?: number[];
  scale?: number[];
}

interface Gltf {
  nodes: GltfNode[];
  extensions: {
    VRMC_vrm?: { humanoid: { humanBones: Record<string, { node: number }> } };
    VRM?: { humanoid: { humanBones: { bone: string; node: number }[] } };
  };
}

export async function readAvatarSkeleton(file: File): Promise<AvatarSkeleton> {
  try {
    const header = new DataView(await file.slice(0, HEADER_BYTES).arrayBuffer());
    const json = file.slice(HEADER_BYTES, HEADER_BYTES + header.getUint32(JSON_LENGTH_AT, true));
    return skeletonOf(JSON.parse(await json.text()), file.name);
  } catch {
    throw new Error(`${file.name} is not a whole VRM 0.x or 1.0 file with a humanoid in it.`);
  }
}

function skeletonOf(gltf: Gltf, name: string): AvatarSkeleton {
  const parents = new Map(gltf.nodes.flatMap(({ children = [] }, parent) => children.map((child) => [child, parent])));

  function toParent(node: number): Matrix4 {
    const matrix = localMatrix(gltf.nodes[node] as GltfNode);
    return gltf.extensions.VRMC_vrm ? matrix : matrix.premultiply(HALF_TURN).multiply(HALF_TURN);
  }

  function parentToWorld(node: number): Matrix4 {
    const parent = parents.get(node);
    return parent === undefined ? new Matrix4() : parentToWorld(parent).multiply(toParent(parent));
  }

  const nodes = humanoidNodes(gltf);
  const bones: Record<string, AvatarBone> = {};
  for (const [bone, node] of nodes) {
    if (UNTRACKED_BONES.test(bone)) continue;
    const local = decompose(toParent(node));
    bones[bone.charAt(0).toUpperCase() + bone.slice(1)] = {
      position: rounded(local.position.toArray()),
      rotation: rounded(local.rotation.toArray()),
      parent_rotation: rounded(decompose(parentToWorld(node)).rotation.toArray()),
    };
  }

  const hips = nodes.get("hips");
  if (hips === undefined) throw new Error("no hips");
  return {
    name,
    bones,
    hips_height_m: decompose(parentToWorld(hips).multiply(toParent(hips))).position.y,
    hips_parent_scale: decompose(parentToWorld(hips)).scale.y,
  };
}

/** Each humanoid bone's node, by the bone's name in VRM. */
function humanoidNodes({ extensions: { VRMC_vrm, VRM } }: Gltf): Map<string, number> {
  if (VRMC_vrm) return new Map(Object.entries(VRMC_vrm.humanoid.humanBones).map(([bone, { node }]) => [bone, node]));
  return new Map(VRM?.humanoid.humanBones.map(({ bone, node }) => [bone, node]));
}

function localMatrix({ matrix, translation = [0, 0, 0], rotation = [0, 0, 0, 1], scale = [1, 1, 1] }: GltfNode) {
  if (matrix) return new Matrix4().fromArray(matrix);
  return new Matrix4().compose(
    new Vector3().fromArray(translation),
    new Quaternion().fromArray(rotation),
    new Vector3().fromArray(scale),
  );
}

function decompose(matrix: Matrix4) {
  const parts = { position: new Vector3(), rotation: new Quaternion(), scale: new Vector3() };
  matrix.decompose(parts.position, parts.rotation, parts.scale);
  parts.rotation.normalize();
  return parts;
}

const rounded = <Tuple extends number[]>(values: Tuple) =>
  values.map((value) => Number(value.toFixed(DECIMALS))) as Tuple;
