import { Group, Mesh, MeshBasicMaterial, type Object3D, Path, Shape, ShapeGeometry } from "three";
import { clone } from "three/addons/utils/SkeletonUtils.js";
import { RENDER_ORDER } from "../body/scenery";
import { TONE_COLOURS } from "../common/dom";
import type { RoomState } from "../common/room-state";
import { SIGN_HEIGHT_M, Sign } from "./sign";

const HALF_WIDTH_M = 0.8;
const HEIGHT_M = 2.05; // the reflection of a raised hand fits, and the sign above is still in view
const CORNER_M = 0.1;
const FRAME_M = 0.035;
const MASK_M = 30; // how far the invisible wall reaches
const LAYER_M = 0.005; // between the glass, the frame and the sign, so that they do not flicker through each other
const GLASS = { color: 0xcfeaff, transparent: true, opacity: 0.06, depthWrite: false };

/** The glass's outline, grown by `marginM`. */
function outline<T extends Path>(path: T, marginM: number): T {
  const x = HALF_WIDTH_M - CORNER_M;
  const cornerCentres = [
    { x, y: HEIGHT_M - CORNER_M },
    { x: -x, y: HEIGHT_M - CORNER_M },
    { x: -x, y: CORNER_M },
    { x, y: CORNER_M },
  ];
  for (const [quarter, centre] of cornerCentres.entries()) {
    const start = (quarter * Math.PI) / 2;
    path.absarc(centre.x, centre.y, CORNER_M + marginM, start, start + Math.PI / 2);
  }
  return path;
}

function surround(marginM: number, material: MeshBasicMaterial): Mesh<ShapeGeometry, MeshBasicMaterial> {
  const shape = outline(new Shape(), marginM);
  shape.holes.push(outline(new Path(), 0));
  return new Mesh(new ShapeGeometry(shape), material);
}

function descendants(root: Object3D): Object3D[] {
  const all: Object3D[] = [];
  root.traverse((part) => all.push(part));
  return all;
}

/**
 * A standing mirror that faces +Z, with the room's state on its frame.
 *
 * The reflection is a second copy of the avatar behind an invisible wall with a hole in it, which is as sharp as the
 * rest of the scene and spares the headset drawing everything again for each eye.
 */
export class Mirror extends Group {
  private readonly reflection = Object.assign(new Group(), { name: "Reflection", matrixAutoUpdate: false });
  private readonly frame = surround(FRAME_M, new MeshBasicMaterial({ fog: false }));
  private readonly sign = new Sign();
  private originals: Object3D[] = [];
  private pairs: { original: Object3D; copy: Object3D }[] = [];

  constructor() {
    super();
    this.name = "Mirror";
    this.reflection.visible = false;
    const mask = surround(MASK_M, new MeshBasicMaterial({ colorWrite: false }));
    mask.renderOrder = RENDER_ORDER.mirrorMask;
    const glass = new Mesh(new ShapeGeometry(outline(new Shape(), 0)), new MeshBasicMaterial(GLASS));
    this.frame.name = "Frame";
    this.frame.position.z = LAYER_M;
    this.sign.position.set(0, HEIGHT_M + SIGN_HEIGHT_M / 2 - FRAME_M, 2 * LAYER_M);
    this.add(mask, glass, this.frame, this.sign, this.reflection);
  }

  showState(state: RoomState): void {
    this.frame.material.color.set(TONE_COLOURS[state.tone]);
    this.sign.show(state);
  }

  /** Show these as they are posed now. Their parents must be at the scene's origin. */
  reflect(originals: Object3D[]): void {
    this.reflection.visible = originals.length > 0;
    if (!originals.length) return;
    if (originals.some((original, index) => original !== this.originals[index])) this.copyAfresh(originals);
    for (const { original, copy } of this.pairs) {
      copy.position.copy(original.position);
      copy.quaternion.copy(original.quaternion);
      copy.scale.copy(original.scale);
      copy.matrixAutoUpdate = true; // three-vrm turns it off for hair
    }
    this.updateWorldMatrix(true, false);
    this.reflection.matrix.makeScale(1, 1, -1).multiply(this.matrixWorld.clone().invert());
    this.reflection.matrixWorldNeedsUpdate = true;
  }

  /** The copies share their originals' geometry and materials. */
  private copyAfresh(originals: Object3D[]): void {
    const roots = originals.map((original) => clone(original));
    const copies = roots.flatMap(descendants);
    this.pairs = originals
      .flatMap(descendants)
      .map((original, index) => ({ original, copy: copies[index] as Object3D }));
    this.reflection.clear().add(...roots);
    this.originals = originals;
  }
}
