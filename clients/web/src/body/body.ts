import { Group } from "three";
import type { Audience } from "../common/watch";
import type { Pose, Skeleton } from "../messages";
import type { Avatar } from "./avatar";
import { Figure } from "./figure";
import { Playback } from "./playback";
import { type Posture, postureOf } from "./posture";
import { Rig } from "./rig";
import { Shadow } from "./shadow";

/** A room's person, played at the display's rate in whatever avatar they wear. */
export class Body extends Group implements Audience {
  /** The person as the server has them. */
  readonly person = new Rig();
  /** Whether the poses are in a headset's space. */
  fused = false;
  /** Seen from inside, the body keeps its last fused pose through a hiccup, where it would otherwise vanish. */
  worn = false;
  private readonly figure = new Figure();
  avatar: Avatar = this.figure;
  private readonly shadow = new Shadow();
  private readonly playback = new Playback();
  private skeleton: Skeleton | undefined;
  private last: Posture | undefined;
  private changed = true;
  private lastMoved = 0;
  private showHead: (() => void) | undefined;

  constructor() {
    super();
    this.name = "Body";
    this.visible = false;
    this.add(this.avatar.model, this.shadow);
  }

  /** Whether `move` would change nothing. */
  get still(): boolean {
    return !this.changed && !this.showHead && this.playback.still;
  }

  /** With nothing given, the built-in figure. */
  wear(avatar: Avatar = this.figure): void {
    this.remove(this.avatar.model);
    this.avatar.dispose();
    this.add(avatar.model);
    this.avatar = avatar;
    if (this.skeleton) this.setSkeleton(this.skeleton);
  }

  setSkeleton(skeleton: Skeleton): void {
    [this.skeleton, this.changed] = [skeleton, true];
    this.person.shape(skeleton);
    this.avatar.fit(skeleton, this.person);
  }

  addPose(pose: Pose): void {
    if (this.worn && !pose.fused) return;
    if (!pose.tracked || pose.fused !== this.fused) this.forget();
    if (pose.tracked) this.playback.add(pose.at, postureOf(pose), performance.now() / 1000);
    this.fused = pose.fused;
  }

  forget(): void {
    this.changed ||= this.visible;
    this.playback.clear();
  }

  /** Pose the avatar for this instant. `adjust` may alter its rig before the model follows. */
  move(adjust?: (elapsedS: number) => void): void {
    this.showHead?.();
    const now = performance.now() / 1000;
    this.last = this.playback.sample(now) ?? (this.worn ? this.last : undefined);
    const [elapsed, posture] = [now - this.lastMoved, this.last];
    [this.visible, this.changed, this.lastMoved] = [Boolean(posture), false, now];
    if (!posture) return;
    const { rig } = this.avatar;
    this.person.pose(posture);
    this.shadow.castBy(this.person);
    rig.pose(posture);
    rig.joint("Hips").position.y *= rig.standing.hips / this.person.standing.hips;
    adjust?.(elapsed);
    this.avatar.update(elapsed);
  }

  /** Until the next `move`, shrink the head to nothing, so that its wearer can see out. */
  hideHead(): void {
    const { head } = this.avatar;
    const scale = head.scale.clone();
    head.scale.setScalar(1e-4);
    this.showHead = () => {
      head.scale.copy(scale);
      head.updateMatrixWorld(true); // hair is simulated from its bones' last places
      this.showHead = undefined;
    };
  }
}
