import { CylinderGeometry, Group, Mesh, MeshBasicMaterial, Raycaster, Vector3 } from "three";
import { placementOf } from "./devices";
import type { Item, Panel } from "./panel";

/** Rays from the controllers or hands, which show only while they point at the panel. */
export class Pointers extends Group {
  private readonly beam = new Mesh(
    new CylinderGeometry(0.0015, 0.003, 1, 6).rotateX(Math.PI / 2).translate(0, 0, -0.5),
    new MeshBasicMaterial({ color: 0x8fd6ff }),
  );

  constructor(private readonly panel: Panel) {
    super();
  }

  /** Draw the rays, and give the buttons under them. */
  aim(frame: XRFrame, space: XRReferenceSpace): (Item | undefined)[] {
    for (const beam of this.children) beam.visible = false;
    return Array.from(frame.session.inputSources, (source, index) => {
      while (this.children.length <= index) this.add(Object.assign(this.beam.clone(), { visible: false }));
      const [beam, hit] = [this.children[index], this.cast(source, frame, space)];
      if (!beam || !hit) return undefined;
      beam.position.copy(hit.position);
      beam.quaternion.copy(hit.rotation);
      beam.scale.z = hit.distance;
      beam.visible = true;
      return hit.button;
    });
  }

  select({ inputSource, frame }: XRInputSourceEvent, space: XRReferenceSpace): void {
    const button = this.cast(inputSource, frame, space)?.button;
    if (!button) return;
    inputSource.gamepad?.hapticActuators?.[0]?.pulse?.(0.4, 30);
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
