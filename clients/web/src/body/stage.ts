import { Color, Fog, PerspectiveCamera, Scene, Vector3, WebGLRenderer } from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import type { Body } from "./body";
import { headingOf } from "./posture";
import { positionOf, rotationOf } from "./rig";
import { BACKGROUND, makeFloor, makeLights } from "./scenery";

export const NO_WEBGL = "The figure needs WebGL, which this browser has off.";
const FIELD_OF_VIEW_DEG = 36;
const VIEWPOINT = new Vector3(1.3, 0.45, 3.5); // from the hips of a person who faces +Z
const TARGET_HEIGHT_M = 0.85;
const ORBIT_LIMITS = { minDistance: 1, maxDistance: 9, maxPolarAngle: 1.7 }; // metres, and radians down from overhead
const FOLLOW_SLACK_M = 0.25; // the camera keeps still for somebody who only sways
const FOLLOW_S = 0.33;
const TURNED_AWAY_RAD = (2 * Math.PI) / 3;
const FULL_SIZE_ASPECT = 0.71; // on a narrower canvas the view zooms out, so that both arms still fit
const MOST_PIXEL_RATIO = 2; // more costs a phone much, and shows little

/** A lit floor with a body on it, and a camera that the user can turn. It draws only when something has changed. */
export class Stage {
  readonly renderer: WebGLRenderer;
  readonly scene = new Scene();
  readonly floor = makeFloor();
  readonly lights = makeLights();
  /** Draws the frames of an immersive session. */
  onXrFrame: ((frame: XRFrame, timeMs: number) => void) | undefined;
  private readonly camera = new PerspectiveCamera(FIELD_OF_VIEW_DEG, 1, 0.1, 60);
  private readonly controls: OrbitControls;
  private changed = true;
  private drawnMs = 0;
  private onScreen = true;
  /** Whether the body was fused when the camera last went to it. Undefined until it has been seen. */
  private framedFused: boolean | undefined;
  private isFrontDue = false;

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
    Object.assign(this.controls, ORBIT_LIMITS);
    this.lookAt(new Vector3(), 0);
    this.controls.addEventListener("change", () => {
      this.changed = true;
    });
    new ResizeObserver(() => this.fit()).observe(canvas);
    new IntersectionObserver((entries) => {
      this.onScreen = entries.at(-1)?.isIntersecting ?? true;
    }).observe(canvas);
    this.renderer.xr.addEventListener("sessionend", () => {
      this.isFrontDue = true;
      this.fit();
    });
    this.renderer.setAnimationLoop((timeMs, frame) => (frame ? this.onXrFrame?.(frame, timeMs) : this.draw(timeMs)));
  }

  private draw(timeMs: number): void {
    if (!this.onScreen || (!this.changed && this.body.still)) return;
    this.body.move();
    if (this.body.visible) this.follow((timeMs - this.drawnMs) / 1000);
    this.changed = false;
    this.drawnMs = timeMs;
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
    if (this.isFrontDue || this.framedFused !== this.body.fused) {
      // At first, +Z is where the real camera is. But poses stay in a headset's space even after it has left.
      const heading = headingOf(rotationOf(hips));
      const isCameraView = this.framedFused === undefined && !this.isFrontDue && !this.body.fused;
      this.lookAt(positionOf(hips), isCameraView && Math.abs(heading) < TURNED_AWAY_RAD ? 0 : heading);
      this.framedFused = this.body.fused;
      this.isFrontDue = false;
    }
    const gap = positionOf(hips).sub(this.controls.target).setY(0);
    gap.setLength(Math.min(1, elapsedS / FOLLOW_S) * Math.max(0, gap.length() - FOLLOW_SLACK_M));
    this.controls.target.add(gap);
    this.camera.position.add(gap);
  }

  private lookAt(place: Vector3, yaw: number): void {
    this.controls.target.copy(place).setY(TARGET_HEIGHT_M);
    this.camera.position.copy(VIEWPOINT).applyAxisAngle(this.camera.up, yaw).add(this.controls.target);
    this.controls.update();
  }

  private fit(): void {
    const { clientWidth, clientHeight } = this.canvas;
    if (this.renderer.xr.isPresenting || !clientHeight) return;
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, MOST_PIXEL_RATIO));
    this.renderer.setSize(clientWidth, clientHeight, false);
    this.camera.aspect = clientWidth / clientHeight;
    this.camera.zoom = Math.min(1, this.camera.aspect / FULL_SIZE_ASPECT);
    this.camera.updateProjectionMatrix();
    this.changed = true;
  }
}
