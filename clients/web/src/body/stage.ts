import { Color, Fog, PerspectiveCamera, Scene, Vector3, WebGLRenderer } from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import type { Body } from "./body";
import { positionOf, rotationOf } from "./rig";
import { BACKGROUND, makeFloor, makeLights } from "./scenery";

export const NO_WEBGL = "The figure needs WebGL, which this browser has off.";
const FIELD_OF_VIEW = 36;
const VIEWPOINT = new Vector3(1.3, 0.45, 3.5); // from the hips of a person who faces +Z

/** A lit floor with a body on it, and a camera that the user can turn. It draws only when something has changed. */
export class Stage {
  readonly renderer: WebGLRenderer;
  readonly scene = new Scene();
  readonly floor = makeFloor();
  readonly lights = makeLights();
  /** Draws the frames of an immersive session. */
  onXrFrame: ((frame: XRFrame, timeMs: number) => void) | undefined;
  private readonly camera = new PerspectiveCamera(FIELD_OF_VIEW, 1, 0.1, 60);
  private readonly controls: OrbitControls;
  private changed = true;
  private drawnMs = 0;
  private onScreen = true;
  private framed: boolean | undefined; // whether the body was fused when the camera last went to it

  /** Undefined without WebGL. */
  static open(canvas: HTMLCanvasElement, body: Body): Stage | undefined {
    try {
      return new Stage(canvas, body);
    } catch {
      return undefined;
    }
  }

  private constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly body: Body,
  ) {
    this.renderer = new WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.scene.background = new Color(BACKGROUND);
    this.scene.fog = new Fog(BACKGROUND, 4, 13);
    this.scene.add(body, this.floor, this.lights);

    this.controls = new OrbitControls(this.camera, canvas);
    Object.assign(this.controls, { minDistance: 1, maxDistance: 9, maxPolarAngle: 1.7 });
    this.lookAt(new Vector3(), 0);
    this.controls.addEventListener("change", () => {
      this.changed = true;
    });
    new ResizeObserver(() => this.fit()).observe(canvas);
    new IntersectionObserver((entries) => {
      this.onScreen = entries.at(-1)?.isIntersecting ?? true;
    }).observe(canvas);
    this.renderer.xr.addEventListener("sessionend", () => this.fit());
    this.renderer.setAnimationLoop((timeMs, frame) => (frame ? this.onXrFrame?.(frame, timeMs) : this.draw(timeMs)));
  }

  private draw(timeMs: number): void {
    if (!this.onScreen || (!this.changed && this.body.still)) return;
    this.body.move();
    if (this.body.visible) this.follow((timeMs - this.drawnMs) / 1000);
    [this.changed, this.drawnMs] = [false, timeMs];
    // The lights keep their place beside the camera.
    this.turnLights(this.controls.getAzimuthalAngle() - Math.atan2(VIEWPOINT.x, VIEWPOINT.z));
    this.renderer.render(this.scene, this.camera);
  }

  turnLights(yaw: number): void {
    this.lights.rotation.y = yaw;
  }

  /** Drift after a person who walks away, and jump to the front of one who is in a new space. */
  private follow(elapsedS: number): void {
    const hips = this.body.person.joint("Hips");
    if (this.framed !== this.body.fused) {
      const facing = new Vector3(0, 0, 1).applyQuaternion(rotationOf(hips));
      this.lookAt(positionOf(hips), this.body.fused ? Math.atan2(facing.x, facing.z) : 0);
      this.framed = this.body.fused;
    }
    const gap = positionOf(hips).sub(this.controls.target).setY(0);
    gap.setLength(Math.min(1, 3 * elapsedS) * Math.max(0, gap.length() - 0.25));
    this.controls.target.add(gap);
    this.camera.position.add(gap);
  }

  private lookAt(place: Vector3, yaw: number): void {
    this.controls.target.copy(place).setY(0.85);
    this.camera.position.copy(VIEWPOINT).applyAxisAngle(this.camera.up, yaw).add(this.controls.target);
    this.controls.update();
  }

  private fit(): void {
    const { clientWidth, clientHeight } = this.canvas;
    if (this.renderer.xr.isPresenting || !clientHeight) return;
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.setSize(clientWidth, clientHeight, false);
    this.camera.aspect = clientWidth / clientHeight;
    this.camera.zoom = Math.min(1, 1.4 * this.camera.aspect); // a narrow screen must still fit both arms
    this.camera.updateProjectionMatrix();
    this.changed = true;
  }
}
