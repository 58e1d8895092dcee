import { PerspectiveCamera } from "three";
import type { Body } from "../body/body";
import type { Stage } from "../body/stage";
import type { Watch } from "../common/watch";
import { Attachment } from "./attachment";
import { type DevicePlacements, devicesMessage, readDevices } from "./devices";
import { Furniture } from "./furniture";
import { Menu } from "./menu";
import { firstPersonState, otherHeadset } from "./notices";
import { Pointers } from "./pointers";
import { STUDIO_FOG } from "./studio";

const SEND_EVERY_MS = 1000 / 60;
const NEAREST_M = 0.05;
const FURTHEST_M = 60;
const FEATURES = { requiredFeatures: ["local-floor"], optionalFeatures: ["hand-tracking"] };

/** The view from inside the headset: your own body, a mirror and a menu. It sends the devices' poses to the room. */
export class Immersion {
  /** WebXR gives it its place and its field of view. */
  private readonly camera = Object.assign(new PerspectiveCamera(), { near: NEAREST_M, far: FURTHEST_M });
  private readonly furniture = new Furniture();
  private readonly pointers = new Pointers(this.furniture.panel);
  private readonly attachment = new Attachment();
  private readonly menu: Menu;
  /** The protocol's number for the reference space. It starts unlike any from before a reload. */
  private spaceNumber = Date.now();
  private isFurniturePlaced = false;
  /** Whether the server last said that the room's body follows this headset. It is kept through a reconnection. */
  private isFollowed = false;
  private sendDueMs = 0;

  constructor(
    private readonly stage: Stage,
    private readonly body: Body,
    private readonly watch: Watch,
  ) {
    const { mirror } = this.furniture;
    this.menu = new Menu(watch, {
      recentre: () => this.recentre(),
      toggleMirror: () => {
        mirror.visible = !mirror.visible;
      },
      exit: () => stage.renderer.xr.getSession()?.end(),
    });
    stage.renderer.xr.enabled = true;
    stage.onXrFrame = (frame, timeMs) => this.draw(frame, timeMs);
  }

  /** Call this from a tap. */
  async enter(mode: XRSessionMode): Promise<void> {
    const { xr } = this.stage.renderer;
    const session = await (navigator.xr as XRSystem).requestSession(mode, FEATURES).catch((error: Error) => {
      const cure = "Allow immersive mode for this site, and set its floor.";
      throw new Error(`The headset did not start (${error.message}). ${cure}`);
    });
    session.addEventListener("end", this.dressStage(mode));
    this.isFollowed = false;
    this.recentre();
    await xr.setSession(session).catch((error) => session.end().then(() => Promise.reject(error)));
    const space = xr.getReferenceSpace() as XRReferenceSpace;
    space.addEventListener("reset", () => this.recentre());
    session.addEventListener("select", (event) => this.pointers.select(event, space));
  }

  /** Change the stage for the view from inside. Returns a function that changes it back. */
  private dressStage(mode: XRSessionMode): () => void {
    const { scene, floor } = this.stage;
    const { background, fog } = scene;
    scene.background = null;
    scene.fog = STUDIO_FOG;
    scene.add(this.furniture, this.pointers);
    floor.visible = false;
    this.furniture.studio.visible = mode === "immersive-vr";
    this.body.isFirstPerson = true;
    return () => {
      scene.background = background;
      scene.fog = fog;
      scene.remove(this.furniture, this.pointers);
      floor.visible = true;
      this.body.isFirstPerson = false;
      this.body.forget(); // its last pose may be long out of date
    };
  }

  /** Have the server find the camera afresh, and bring the mirror and the menu before the user. */
  private recentre(): void {
    this.spaceNumber++;
    this.isFurniturePlaced = false;
  }

  private draw(frame: XRFrame, timeMs: number): void {
    const { stage, furniture, watch } = this;
    const space = stage.renderer.xr.getReferenceSpace();
    const devices = space && readDevices(frame, space);
    if (!devices) return;
    // The poses are a forecast for when the frame will be shown, so that is their time.
    this.send(devices, timeMs, frame.predictedDisplayTime ?? timeMs);

    if (!this.isFurniturePlaced) furniture.placeBefore(devices.Head);
    this.isFurniturePlaced = true;
    furniture.faceTowards(devices.Head.position);
    stage.turnLights(furniture.rotation.y);
    this.moveBody(devices);

    const state = firstPersonState(watch.state, otherHeadset(watch.socketStatus));
    const hoveredNames = this.pointers.aim(frame, space).map(({ name }) => name);
    furniture.mirror.showState(state);
    furniture.panel.show(this.menu.content(state, furniture.mirror.visible), hoveredNames);
    stage.renderer.render(stage.scene, this.camera);
  }

  /** A second headset sends too, so that it takes over when the first has left. */
  private send(devices: DevicePlacements, nowMs: number, shownMs: number): void {
    const { link } = this.watch;
    if (nowMs < this.sendDueMs || !link.clear || link.stalled) return;
    this.sendDueMs = Math.max(this.sendDueMs + SEND_EVERY_MS, nowMs);
    link.send(devicesMessage(devices, shownMs / 1000, this.spaceNumber));
  }

  private moveBody(devices: DevicePlacements): void {
    const { body, furniture } = this;
    const headset = this.watch.socketStatus?.headset ?? "none";
    if (headset !== "none") this.isFollowed = headset === "this";

    body.move((elapsedS) => this.attachment.apply(body.avatar.rig, body.person, devices, elapsedS));
    body.visible &&= body.fused && this.isFollowed;
    const isReflected = body.visible && furniture.isMirrorSeenFrom(devices.Head.position);
    furniture.mirror.reflect(isReflected ? [body.avatar.model, body.shadow] : []);
    if (body.visible) body.hideHead(); // the mirror has its copy by now
  }
}
