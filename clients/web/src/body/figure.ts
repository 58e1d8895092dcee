import { type BufferGeometry, Color, Float32BufferAttribute, Mesh, MeshPhongMaterial, type Object3D } from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";
import { SIDE_COLOURS } from "../common/dom";
import type { Skeleton } from "../messages";
import type { Avatar } from "./avatar";
import { makeParts, type Part } from "./parts";
import { Rig } from "./rig";

const PAINTS = { shell: "#e4e9f1", suit: "#323b4b", visor: "#0b1220" };
const MIDDLE_ACCENT = "#7df0dc";
const MODELLED_HEAD_HEIGHT_M = 1.55; // the Head joint of the figure that parts.ts describes

/** One geometry for a joint, coloured by its vertices, so that the figure takes few draw calls. */
function painted({ pieces }: Part, accent: string): BufferGeometry {
  return mergeGeometries(
    pieces.map(([paint, geometry]) => {
      const colour = new Color({ ...PAINTS, accent }[paint]).toArray();
      const colours = Array.from({ length: geometry.getAttribute("position").count }, () => colour).flat();
      return geometry.deleteAttribute("uv").setAttribute("color", new Float32BufferAttribute(colours, 3));
    }),
  );
}

/** The built-in figure, with the person's own proportions. Its left side is marked orange and its right blue. */
export class Figure implements Avatar {
  readonly rig = new Rig();
  readonly model = this.rig;
  private readonly parts = makeParts();
  private readonly material = new MeshPhongMaterial({ vertexColors: true, shininess: 55, specular: 0x333333 });

  get head(): Object3D {
    return this.rig.joint("Head");
  }

  fit(skeleton: Skeleton, person: Rig): void {
    this.rig.shape(skeleton);
    const girth = person.standing.head / MODELLED_HEAD_HEIGHT_M;
    for (const joint of this.rig) {
      const side = (["Left", "Right"] as const).find((side) => joint.name.startsWith(side));
      const part = this.parts[joint.name.slice(side?.length)];
      if (!part) continue;
      let mesh = joint.children.find((child) => child instanceof Mesh);
      if (!mesh) {
        mesh = new Mesh(painted(part, side ? SIDE_COLOURS[side] : MIDDLE_ACCENT), this.material);
        joint.add(mesh);
      }
      mesh.scale.setScalar(girth);
      for (const { axis, to, length } of part.stretch ?? []) {
        mesh.scale[axis] = Math.abs(this.rig.joint(to).position[axis]) / length;
      }
      if (side === "Right") mesh.scale.x *= -1;
    }
  }

  update(): void {}

  /** It is kept for when the user comes back to it. */
  dispose(): void {}
}
