import { CanvasTexture, Group, Mesh, MeshBasicMaterial, PlaneGeometry } from "three";
import { make, penFor } from "../common/dom";
import { positionOf, type Rig } from "./rig";

/** For each joint: its blot's width, its darkness, and the height at which it has faded away. */
const BLOTS = {
  Hips: [1.2, 0.5, 2.5],
  LeftFoot: [0.34, 0.8, 0.45],
  RightFoot: [0.34, 0.8, 0.45],
  LeftToes: [0.3, 0.7, 0.35],
  RightToes: [0.3, 0.7, 0.35],
} as const;

/** Soft blots under the body, which show when a foot touches the floor. They cost a headset far less than a shadow map. */
export class Shadow extends Group {
  private readonly blots;

  constructor() {
    super();
    const canvas = make("canvas", { width: 64, height: 64 });
    const pen = penFor(canvas);
    const fade = pen.createRadialGradient(32, 32, 4, 32, 32, 32);
    fade.addColorStop(0, "#000");
    fade.addColorStop(0.5, "#0006");
    fade.addColorStop(1, "#0000");
    pen.fillStyle = fade;
    pen.fillRect(0, 0, 64, 64);
    const map = new CanvasTexture(canvas);
    this.blots = Object.entries(BLOTS).map(([joint, [width, darkness, reach]]) => {
      const material = new MeshBasicMaterial({ map, transparent: true, depthWrite: false });
      const mesh = new Mesh(new PlaneGeometry(width, width).rotateX(-Math.PI / 2), material);
      this.add(mesh);
      return { joint, darkness, reach, mesh };
    });
  }

  castBy(person: Rig): void {
    for (const { joint, darkness, reach, mesh } of this.blots) {
      const position = positionOf(person.joint(joint));
      mesh.material.opacity = darkness * Math.max(0, 1 - position.y / reach);
      mesh.position.copy(position).setY(0.002);
    }
  }
}
