// Written by `python -m posewire_protocol.typescript`. Edit messages.py instead.

export const VERSION = 1;
export const DEFAULT_ROOM = "main";

/** A client's first message. */
export interface Hello {
  type: "hello";
  version: number;
  focal_px?: number;
  person_height_m?: number;
  layout?: string;
  width?: number;
  height?: number;
  rotations?: "quaternion" | "bvh";
  want_keypoints?: boolean;
}

/** One video frame, as JPEG or PNG. */
export interface Image {
  seq: number;
  t: number;
  gravity?: [number, number, number];
  round_trip_ms?: number;
  type: "image";
  data: Uint8Array;
}

/** One frame's 2D points, in the layout that the hello named. */
export interface Keypoints {
  seq: number;
  t: number;
  gravity?: [number, number, number];
  round_trip_ms?: number;
  type: "keypoints";
  points: Uint8Array | [number, number, number][];
}

/** Where a headset and its controllers are. */
export interface Devices {
  type: "devices";
  t: number;
  head: [number, number, number, number, number, number, number];
  left?: [number, number, number, number, number, number, number];
  right?: [number, number, number, number, number, number, number];
  space?: number;
}

/** The body that the following poses move. */
export interface Skeleton {
  type: "skeleton";
  version?: number;
  names: string[];
  parents: number[];
  offsets: [number, number, number][];
  end_sites: Record<string, [number, number, number]>;
  hierarchy: string;
}

/** The body in one frame. */
export interface Pose {
  type: "pose";
  seq: number;
  t: number;
  tracked: boolean;
  root: [number, number, number];
  rotations: Uint8Array;
  latency_ms: number;
  at: number;
  seen: boolean;
  fused: boolean;
  keypoints?: Uint8Array;
}

/** Why a message, or the connection, was refused. */
export interface Error {
  type: "error";
  code: string;
  message: string;
  seq?: number;
}

/** Who is asking: the owner, or a device that is paired with one room. */
export interface Identity {
  owner: boolean;
  room?: string;
}

/** Two ways into a room, which expire together. */
export interface Invitation {
  room: string;
  phone_url: string;
  qr_rows: string[];
  headset_url: string;
  other_urls: string[];
  code: string;
  expires_in_s: number;
}

/** A six-digit code, or the invitation from a QR code's fragment. */
export interface Claim {
  secret: string;
  name?: string;
}

/** What pairing gives. Browsers get the token as a cookie too. */
export interface Pass {
  room: string;
  token: string;
}

/** The holder of one token. */
export interface PairedDevice {
  id: string;
  room: string;
  name: string;
  paired_at: number;
}

/** OSC trackers for VRChat. Without an address, VRChat is looked for by OSCQuery, and else on this computer. */
export interface VrchatOutput {
  address?: string;
  trackers?: ("hip" | "feet" | "knees" | "chest" | "elbows")[];
}

/** The whole skeleton, for VTuber programs. */
export interface VmcOutput {
  address?: string;
}

/** Where else a room's poses go. One that is left out is off. */
export interface Outputs {
  vrchat?: VrchatOutput;
  vmc?: VmcOutput;
}

/** Fields that are left out stay as they are. */
export interface RoomChange {
  height_m?: number;
  recording?: boolean;
}

/** A room's poses over a span of time. */
export interface Recording {
  id: string;
  room: string;
  started_at: number;
  seconds: number;
}

/** One open socket. A headset is a viewer that sends its devices. */
export interface Member {
  role: "camera" | "headset" | "viewer";
  name: string;
}

/** A room as it is now. */
export interface RoomStatus {
  name: string;
  camera: boolean;
  viewers: number;
  members: Member[];
  tracked: boolean;
  fusion: "none" | "aligning" | "aligned";
  frames_per_s: number;
  stages_ms: Record<string, number>;
  height_m?: number;
  recording?: Recording;
  outputs: Outputs;
  sending_to: Record<string, string>;
}

export type Message = Hello | Image | Keypoints | Devices | Skeleton | Pose | Error;
