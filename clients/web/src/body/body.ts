import { Group } from "three";
import type { PoseSink } from "../common/watch";
import type { Pose, Skeleton } from "../messages";
import type { Avatar } from "./avatar";
import { Figure } from "./figure";
import { Playback } from "./playback";
import { type Posture, postureOf, standingPosture } from "./posture";
import { Rig } from "./rig";
import { Shadow } from "./shadow";

const HAIR_SETTLES_S = 1.5;
const HIDDEN_SCALE = 1e-4; // zero would make the head's matrix singular

const nowS = () => performance.now() / 1000;

/** A room's person, played at the display's rate in their chosen avatar. */
export class Body extends Group implements PoseSink {
  /** The person as the server has them. */
  readonly person = new Rig();
  readonly shadow = new Shadow();
  /** Whether the poses are fused with a headset, and so in its space. */
  fused = false;
  /** Seen from inside, the body keeps its last fused pose through a hiccup, where it would otherwise vanish. */
  isFirstPerson = false;
  private readonly figure = new Figure();
  avatar: Avatar = this.figure;
  private readonly playback = new Playback();
  private skeleton: Skeleton | undefined;
  private lastTracked: Posture | undefined;
  private changed = true;
  private movedS = 0;
  private settlesS = 0;
  private restoreHead: (() => void) | undefined;

  constructor() {
    super();
    this.name = "Body";
    this.visible = false;
    this.add(this.avatar.model, this.shadow);
  }

  /** Whether `move` would change nothing. */
  get still(): boolean {
    return !this.changed && !this.restoreHead && this.playback.still && this.movedS >= this.settlesS;
  }

  /** With nothing given, the built-in figure. */
  setAvatar(avatar: Avatar = this.figure): void {
    this.remove(this.avatar.model);
    this.avatar.dispose();
    this.add(avatar.model);
    this.avatar = avatar;
    if (this.skeleton) this.setSkeleton(this.skeleton);
  }

  setSkeleton(skeleton: Skeleton): void {
    this.skeleton = skeleton;
    this.person.shape(skeleton);
    this.avatar.fit(skeleton, this.person);
    this.markChanged();
  }

  addPose(pose: Pose): void {
    if (this.isFirstPerson && !pose.fused) return;
    if (!pose.tracked || pose.fused !== this.fused) this.forget();
    if (pose.tracked) this.playback.add(pose.at, postureOf(pose), nowS());
    this.fused = pose.fused;
  }

  forget(): void {
    if (!this.playback.isEmpty) this.markChanged();
    this.playback.clear();
  }

  /** Pose the avatar for this instant. `adjust` may alter its rig before the model follows. */
  move(adjust?: (elapsedS: number) => void): void {
    this.restoreHead?.();
    const now = nowS();
    const elapsedS = now - this.movedS;
    this.movedS = now;
    this.changed = false;
    const posture = this.postureAt(now);
    this.visible = posture !== undefined;
    if (!posture) return;

    const { rig } = this.avatar;
    this.person.pose(posture);
    rig.pose(posture);
    rig.joint("Hips").position.y *= rig.standing.hips / this.person.standing.hips;
    adjust?.(elapsedS);
    this.shadow.castBy(rig);
    this.avatar.update(elapsedS);
  }

  /** Until the next `move`, shrink the head to nothing, so that the user can see out of it. */
  hideHead(): void {
    const { head } = this.avatar;
    const scale = head.scale.clone();
    head.scale.setScalar(HIDDEN_SCALE);
    this.restoreHead = () => {
      head.scale.copy(scale);
      head.updateMatrixWorld(true); // hair is simulated from its bones' last places
      this.restoreHead = undefined;
    };
  }

  /** With nobody tracked, an avatar that the user has loaded stands at ease, so that they can look at it. */
  private postureAt(now: number): Posture | undefined {
    const tracked = this.playback.sample(now);
    this.lastTracked = tracked ?? this.lastTracked;
    if (tracked || this.isFirstPerson) return this.lastTracked;
    if (this.avatar === this.figure || !this.skeleton) return undefined;
    return standingPosture(this.skeleton, this.person.standing.hips, this.lastTracked);
  }

  private markChanged(): void {
    this.changed = true;
    if (this.avatar !== this.figure) this.settlesS = nowS() + HAIR_SETTLES_S;
  }
}
