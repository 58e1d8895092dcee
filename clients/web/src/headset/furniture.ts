import { Group, type Object3D, type Vector3 } from "three";
import { headingOf } from "../body/posture";
import type { Placement } from "./devices";
import { Mirror } from "./mirror";
import { Panel } from "./panel";
import { makeStudio } from "./studio";

const MIRROR_AWAY_M = 1.4;
const PANEL_FROM_MIRROR_M = { left: 0.78, nearer: 0.55 };
const PANEL_BELOW_EYES_M = 0.3;
const LOWEST_PANEL_M = 0.6;
const FLIP_BEYOND_M = 0.1; // so that it does not flicker for somebody who stands in its plane

/** How far a point is in front of something flat that faces +Z. */
const depthBefore = (object: Object3D, point: Vector3) => object.worldToLocal(point.clone()).z;

/** The mirror, at this group's origin, with the menu beside it and the studio around it. */
export class Furniture extends Group {
  readonly mirror = new Mirror();
  readonly panel = new Panel();
  readonly studio = makeStudio();

  constructor() {
    super();
    this.add(this.studio, this.mirror, this.panel);
  }

  placeBefore(headset: Placement): void {
    this.rotation.y = headingOf(headset.rotation); // a headset looks along its -Z
    this.position.copy(headset.position).setY(0);
    this.translateZ(-MIRROR_AWAY_M);
    const heightM = Math.max(LOWEST_PANEL_M, headset.position.y - PANEL_BELOW_EYES_M);
    this.panel.position.set(-PANEL_FROM_MIRROR_M.left, heightM, PANEL_FROM_MIRROR_M.nearer);
    this.panel.lookAt(headset.position);
  }

  /** The mirror and the menu have no backs: they turn round for a user who walks behind them. */
  faceTowards(eyes: Vector3): void {
    if (depthBefore(this, eyes) < -FLIP_BEYOND_M) this.rotation.y += Math.PI;
    if (depthBefore(this.panel, eyes) < FLIP_BEYOND_M) this.panel.lookAt(eyes);
  }

  isMirrorSeenFrom(eyes: Vector3): boolean {
    return this.mirror.visible && depthBefore(this, eyes) > 0;
  }
}
