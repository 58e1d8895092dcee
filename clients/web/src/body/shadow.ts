import { Group, Mesh, MeshBasicMaterial, PlaneGeometry } from "three";
import { positionOf, type Rig } from "./rig";
import { radialFade } from "./scenery";

/** Each blob fades as its joint rises, and is gone at `fadeHeightM`. */
const BLOBS = [
  { joint: "Hips", widthM: 1.2, opacity: 0.4, fadeHeightM: 2.5 },
  { joint: "LeftFoot", widthM: 0.34, opacity: 0.8, fadeHeightM: 0.45 },
  { joint: "RightFoot", widthM: 0.34, opacity: 0.8, fadeHeightM: 0.45 },
  { joint: "LeftToes", widthM: 0.3, opacity: 0.7, fadeHeightM: 0.35 },
  { joint: "RightToes", widthM: 0.3, opacity: 0.7, fadeHeightM: 0.35 },
];
const ABOVE_FLOOR_M = 0.002;

/** Blob shadows, which show when a foot touches the floor. They cost a headset far less than a shadow map. */
export class Shadow extends Group {
  private readonly blobs;

  constructor() {
    super();
    const map = radialFade();
    this.blobs = BLOBS.map((blob) => {
      const material = new MeshBasicMaterial({ map, color: 0x000000, transparent: true, depthWrite: false });
      const mesh = new Mesh(new PlaneGeometry(blob.widthM, blob.widthM).rotateX(-Math.PI / 2), material);
      mesh.name = `${blob.joint}Shadow`;
      this.add(mesh);
      return { ...blob, mesh };
    });
  }

  castBy(rig: Rig): void {
    for (const { joint, opacity, fadeHeightM, mesh } of this.blobs) {
      mesh.material.opacity = 0;
      if (!rig.has(joint)) continue;
      const position = positionOf(rig.joint(joint));
      mesh.material.opacity = opacity * Math.max(0, 1 - position.y / fadeHeightM);
      mesh.position.copy(position).setY(ABOVE_FLOOR_M);
    }
  }
}
