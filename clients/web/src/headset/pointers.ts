import { CylinderGeometry, Group, Mesh, MeshBasicMaterial, type Object3D, Raycaster, Vector3 } from "three";
import { placementOf } from "./devices";
import type { Panel, PanelItem } from "./panel";

const BEAM_RADII_M = { far: 0.0015, near: 0.003 };
const CLICK = { strength: 0.4, ms: 30 };

/** Rays from the controllers or hands, which show only while they point at the panel. */
export class Pointers extends Group {
  /** One metre long, along -Z. */
  private readonly beam = new Mesh(
    new CylinderGeometry(BEAM_RADII_M.far, BEAM_RADII_M.near, 1, 6).rotateX(Math.PI / 2).translate(0, 0, -0.5),
    new MeshBasicMaterial({ color: 0x8fd6ff }),
  );

  constructor(private readonly panel: Panel) {
    super();
  }

  /** Draw the rays, and give the buttons under them. */
  aim(frame: XRFrame, space: XRReferenceSpace): PanelItem[] {
    const hits = Array.from(frame.session.inputSources).flatMap((source) => this.cast(source, frame, space) ?? []);
    while (this.children.length < hits.length) this.add(this.beam.clone());
    for (const [index, beam] of this.children.entries()) beam.visible = index < hits.length;
    for (const [index, { position, rotation, distance }] of hits.entries()) {
      const beam = this.children[index] as Object3D;
      beam.position.copy(position);
      beam.quaternion.copy(rotation);
      beam.scale.z = distance;
    }
    return hits.flatMap(({ button }) => button ?? []);
  }

  select({ inputSource, frame }: XRInputSourceEvent, space: XRReferenceSpace): void {
    const button = this.cast(inputSource, frame, space)?.button;
    if (!button) return;
    inputSource.gamepad?.hapticActuators?.[0]?.pulse?.(CLICK.strength, CLICK.ms);
    button.press?.();
  }

  private cast(source: XRInputSource, frame: XRFrame, space: XRReferenceSpace) {
    const pose = frame.getPose(source.targetRaySpace, space);
    if (!pose) return undefined;
    const { position, rotation } = placementOf(pose);
    const [hit] = new Raycaster(position, new Vector3(0, 0, -1).applyQuaternion(rotation)).intersectObject(this.panel);
    return hit?.uv && { position, rotation, distance: hit.distance, button: this.panel.buttonAt(hit.uv) };
  }
}
