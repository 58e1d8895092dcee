import { Matrix4, Quaternion, Vector3 } from "three";
import { type Devices, MOUNT_AXES, MOUNT_OFFSETS_M } from "../messages";

export const SIDES = ["Left", "Right"] as const;

export interface Placement {
  position: Vector3;
  rotation: Quaternion;
}

/** The headset, and whichever controllers it can see. */
export type DevicePlacements = { Head: Placement } & Partial<Record<(typeof SIDES)[number], Placement>>;

/** Where a joint is in its device's frame: the inverse of the server's mount, which gives the device in the joint's. */
function jointInDevice(device: 0 | 1 | 2): Placement {
  const [x, y, z] = MOUNT_AXES[device];
  // Taking a rotation's rows as columns inverts it.
  const inverse = new Matrix4().makeBasis(new Vector3(...x), new Vector3(...y), new Vector3(...z));
  const rotation = new Quaternion().setFromRotationMatrix(inverse);
  return { position: new Vector3(...MOUNT_OFFSETS_M[device]).negate().applyQuaternion(rotation), rotation };
}

const JOINTS_IN_DEVICES = { Head: jointInDevice(0), Left: jointInDevice(1), Right: jointInDevice(2) };

export function placementOf({ transform: { position, orientation } }: XRPose): Placement {
  const { x, y, z, w } = orientation;
  return { position: new Vector3().copy(position), rotation: new Quaternion(x, y, z, w) };
}

export function readDevices(frame: XRFrame, space: XRReferenceSpace): DevicePlacements | undefined {
  const viewer = frame.getViewerPose(space);
  if (!viewer) return undefined;
  const devices: DevicePlacements = { Head: placementOf(viewer) };
  for (const { handedness, gripSpace } of frame.session.inputSources) {
    const grip = gripSpace && frame.getPose(gripSpace, space);
    const side = SIDES.find((side) => side.toLowerCase() === handedness);
    if (side && grip && !grip.emulatedPosition) devices[side] = placementOf(grip);
  }
  return devices;
}

/** The head under a headset, or the wrist behind a controller. */
export function jointOn(device: Placement, mount: keyof DevicePlacements): Placement {
  const { position, rotation } = JOINTS_IN_DEVICES[mount];
  return {
    position: position.clone().applyQuaternion(device.rotation).add(device.position),
    rotation: device.rotation.clone().multiply(rotation),
  };
}

export function devicesMessage({ Head, Left, Right }: DevicePlacements, t: number, space: number): Devices {
  const row = ({ position, rotation }: Placement) => [...position, ...rotation] as Devices["head"];
  return { type: "devices", t, space, head: row(Head), left: Left && row(Left), right: Right && row(Right) };
}
