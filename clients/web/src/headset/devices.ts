import { Quaternion, Vector3 } from "three";
import type { Devices } from "../messages";

export const SIDES = ["Left", "Right"] as const;

export interface Placement {
  position: Vector3;
  rotation: Quaternion;
}

/** The headset and whichever controllers it can see, or the joints that they hold. */
export type Worn = { Head: Placement } & Partial<Record<(typeof SIDES)[number], Placement>>;

/** Where each joint is in its device's frame. The server uses the same figures. */
const MOUNTS = {
  Head: { position: new Vector3(0, -0.025, 0.09), rotation: new Quaternion(0, 1, 0, 0) },
  Left: { position: new Vector3(-0.02, 0.07, 0), rotation: new Quaternion(Math.SQRT1_2, -Math.SQRT1_2, 0, 0) },
  Right: { position: new Vector3(0.02, 0.07, 0), rotation: new Quaternion(Math.SQRT1_2, Math.SQRT1_2, 0, 0) },
};

export function placementOf({ transform: { position, orientation } }: XRPose): Placement {
  const { x, y, z, w } = orientation;
  return { position: new Vector3().copy(position), rotation: new Quaternion(x, y, z, w) };
}

export function readDevices(frame: XRFrame, space: XRReferenceSpace): Worn | undefined {
  const viewer = frame.getViewerPose(space);
  if (!viewer) return undefined;
  const devices: Worn = { Head: placementOf(viewer) };
  for (const { handedness, gripSpace } of frame.session.inputSources) {
    const grip = gripSpace && frame.getPose(gripSpace, space);
    const side = SIDES.find((side) => side.toLowerCase() === handedness);
    if (side && grip && !grip.emulatedPosition) devices[side] = placementOf(grip);
  }
  return devices;
}

export function jointOn(device: Placement, mount: keyof typeof MOUNTS): Placement {
  const { position, rotation } = MOUNTS[mount];
  return {
    position: position.clone().applyQuaternion(device.rotation).add(device.position),
    rotation: device.rotation.clone().multiply(rotation),
  };
}

export function devicesMessage({ Head, Left, Right }: Worn, t: number, space: number): Devices {
  const row = ({ position, rotation }: Placement) => [...position, ...rotation] as Devices["head"];
  return { type: "devices", t, space, head: row(Head), left: Left && row(Left), right: Right && row(Right) };
}
