import type { Object3D } from "three";
import type { Skeleton } from "../messages";
import type { Rig } from "./rig";

/** What a person looks like. Whoever shows it poses its rig, and then calls `update`. */
export interface Avatar {
  readonly rig: Rig;
  /** What is drawn. */
  readonly model: Object3D;
  /** The part of `model` that would block the view from inside it. */
  readonly head: Object3D;
  /** Fit a person, whose rig has been given this skeleton. */
  fit(skeleton: Skeleton, person: Rig): void;
  update(elapsedS: number): void;
  dispose(): void;
}
