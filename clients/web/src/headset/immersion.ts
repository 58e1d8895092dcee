import { Group, PerspectiveCamera, Vector3 } from "three";
import type { Body } from "../body/body";
import type { Stage } from "../body/stage";
import type { Watch } from "../common/watch";
import { Attachment } from "./attachment";
import { devicesMessage, type Placement, readDevices } from "./devices";
import { Menu } from "./menu";
import { Mirror } from "./mirror";
import { Panel } from "./panel";
import { Pointers } from "./pointers";

const SEND_EVERY_MS = 1000 / 60;
const MIRROR_AWAY_M = 1.4;
const HEAD_TO_CROWN_M = 0.15;

/** The view from inside the headset: your own body, a mirror and a menu. It sends the devices' poses to the room. */
export class Immersion {
  private readonly camera = new PerspectiveCamera(70, 1, 0.05, 60);
  private readonly mirror = new Mirror();
  private readonly panel = new Panel();
  private readonly furniture = new Group().add(this.mirror, this.panel);
  private readonly pointers = new Pointers(this.panel);
  private readonly attachment = new Attachment();
  private readonly menu: Menu;
  private space = Date.now(); // unlike any from before a reload
  private placed = false;
  private sendDue = 0;

  constructor(
    private readonly stage: Stage,
    private readonly body: Body,
    private readonly watch: Watch,
  ) {
    this.mirror.position.z = -MIRROR_AWAY_M;
    this.menu = new Menu(watch, {
      recentre: () => this.recentre(),
      toggleMirror: () => Object.assign(this.mirror, { visible: !this.mirror.visible }),
      exit: () => stage.renderer.xr.getSession()?.end(),
      measuredHeight: () => body.person.standing.head + HEAD_TO_CROWN_M,
    });
    stage.renderer.xr.enabled = true;
    stage.onXrFrame = (frame, timeMs) => this.draw(frame, timeMs);
  }

  /** Call this from a tap. */
  async enter(mode: XRSessionMode): Promise<void> {
    const { renderer, scene, floor } = this.stage;
    const features = { requiredFeatures: ["local-floor"], optionalFeatures: ["hand-tracking"] };
    const session = await (navigator.xr as XRSystem).requestSession(mode, features).catch((error: Error) => {
      throw new Error(
        `The headset did not start (${error.message}). Allow immersive mode for this site, and set its floor.`,
      );
    });
    const background = scene.background;
    session.addEventListener("end", () => {
      scene.remove(this.furniture, this.pointers);
      [scene.background, floor.visible, this.body.worn] = [background, true, false];
    });
    if (mode === "immersive-ar") [scene.background, floor.visible] = [null, false];
    scene.add(this.furniture, this.pointers);
    this.body.worn = true;
    this.recentre();
    await renderer.xr.setSession(session).catch((error) => session.end().then(() => Promise.reject(error)));
    const space = renderer.xr.getReferenceSpace() as XRReferenceSpace;
    space.addEventListener("reset", () => this.recentre());
    session.addEventListener("select", (event) => this.pointers.select(event, space));
  }

  /** Have the server find the camera afresh, and bring the mirror and the menu before the user. */
  private recentre(): void {
    this.space++;
    this.placed = false;
  }

  private draw(frame: XRFrame, timeMs: number): void {
    const { body, stage } = this;
    const space = stage.renderer.xr.getReferenceSpace();
    const devices = space && readDevices(frame, space);
    if (!devices) return;
    if (!this.placed) this.place(devices.Head);
    // The poses are a forecast for when the frame will be shown, so that is their time.
    if (timeMs >= this.sendDue && this.watch.link.clear && !this.watch.link.stalled) {
      this.sendDue = Math.max(this.sendDue + SEND_EVERY_MS, timeMs);
      this.watch.link.send(devicesMessage(devices, (frame.predictedDisplayTime ?? timeMs) / 1000, this.space));
    }

    body.move((elapsedS) => this.attachment.apply(body.avatar.rig, body.person, devices, elapsedS));
    body.visible &&= body.fused;
    const inFront = this.mirror.worldToLocal(devices.Head.position.clone()).z > 0;
    this.mirror.reflect(body.visible && inFront && this.mirror.visible ? body.avatar.model : undefined);
    if (body.visible) body.hideHead(); // the mirror has its copy by now

    const hovered = this.pointers.aim(frame, space).map((button) => button?.name);
    this.panel.show(this.menu.content(this.mirror.visible), hovered);
    stage.renderer.render(stage.scene, this.camera);
  }

  private place({ position, rotation }: Placement): void {
    const right = new Vector3(1, 0, 0).applyQuaternion(rotation); // unlike forward, it is level when looking down
    this.furniture.position.copy(position).setY(0);
    this.furniture.rotation.y = Math.atan2(-right.z, right.x);
    this.panel.position.set(-0.78, Math.max(0.6, position.y - 0.3), -0.85);
    this.panel.lookAt(position);
    this.stage.turnLights(this.furniture.rotation.y);
    this.placed = true;
  }
}
