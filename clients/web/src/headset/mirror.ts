import { Group, Mesh, MeshBasicMaterial, type Object3D, Path, Shape, ShapeGeometry } from "three";
import { clone } from "three/addons/utils/SkeletonUtils.js";

const [HALF_WIDTH, HEIGHT, CORNER] = [0.8, 2.3, 0.1];

/** The glass's outline, grown by `margin`. */
function outline<T extends Path>(path: T, margin: number): T {
  const corners = [
    [1, HEIGHT - CORNER],
    [-1, HEIGHT - CORNER],
    [-1, CORNER],
    [1, CORNER],
  ] as const;
  for (const [quarter, [side, y]] of corners.entries()) {
    path.absarc(
      side * (HALF_WIDTH - CORNER),
      y,
      CORNER + margin,
      (quarter * Math.PI) / 2,
      ((quarter + 1) * Math.PI) / 2,
    );
  }
  return path;
}

function surround(margin: number, material: MeshBasicMaterial): Mesh {
  const shape = outline(new Shape(), margin);
  shape.holes.push(outline(new Path(), 0));
  return new Mesh(new ShapeGeometry(shape), material);
}

function descendants(root: Object3D): Object3D[] {
  const all: Object3D[] = [];
  root.traverse((part) => all.push(part));
  return all;
}

/**
 * A standing mirror that faces +Z. The reflection is a second copy of the avatar behind an invisible wall with a hole
 * in it, which is as sharp as the rest of the scene and spares the headset drawing everything again for each eye.
 */
export class Mirror extends Group {
  private readonly beyond = Object.assign(new Group(), { name: "Reflection", matrixAutoUpdate: false });
  private model: Object3D | undefined;
  private pairs: [Object3D, Object3D][] = [];

  constructor() {
    super();
    const wall = surround(30, new MeshBasicMaterial({ colorWrite: false }));
    wall.renderOrder = -1;
    const frame = surround(0.025, new MeshBasicMaterial({ color: 0x8fd6ff }));
    frame.position.z = 0.005;
    const tint = new MeshBasicMaterial({ color: 0x8fd6ff, transparent: true, opacity: 0.07, depthWrite: false });
    this.add(wall, frame, new Mesh(new ShapeGeometry(outline(new Shape(), 0)), tint), this.beyond);
  }

  /** Show this model as it is posed now, or nobody. Its parent must be at the scene's origin. */
  reflect(model: Object3D | undefined): void {
    this.beyond.visible = Boolean(model);
    if (!model) return;
    if (model !== this.model) {
      const twin = clone(model);
      const copies = descendants(twin);
      this.pairs = descendants(model).map((part, index) => [part, copies[index] as Object3D]);
      this.beyond.clear().add(twin);
      this.model = model;
    }
    for (const [part, copy] of this.pairs) {
      copy.position.copy(part.position);
      copy.quaternion.copy(part.quaternion);
      copy.scale.copy(part.scale);
      copy.matrixAutoUpdate = true; // three-vrm turns it off for hair
    }
    this.updateWorldMatrix(true, false);
    this.beyond.matrix.makeScale(1, 1, -1).multiply(this.matrixWorld.clone().invert());
    this.beyond.matrixWorldNeedsUpdate = true;
  }
}
