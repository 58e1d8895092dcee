// Written by `python -m posewire_protocol.typescript`. Edit messages.py instead.

export const VERSION = 1;
export const DEFAULT_ROOM = "main";
export const DEMO_ROOM = "demo";
export const ROOM_NAME = "[A-Za-z0-9][A-Za-z0-9_.-]{0,63}";
export const ROOM_NAME_RULE = "a room's name starts with a letter or digit, and has up to 64 of the letters A to Z, digits, dots, dashes and underscores, such as Living-room";
export const MAX_CAMERAS = 4;
export const MIN_HEIGHT_M = 0.5;
export const MAX_HEIGHT_M = 2.8;
export const MOUNT_OFFSETS_M = [[0.0, 0.025, 0.09], [0.07, -0.02, 0.0], [-0.07, -0.02, 0.0]] as const;
export const MOUNT_AXES = [[[-1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, -1.0]], [[0.0, -1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 0.0, -1.0]], [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]]] as const;

/** A client's first message. */
export interface Hello {
  type: "hello";
  version: number;
  camera?: string;
  replace_all?: boolean;
  focal_px?: number;
  person_height_m?: number;
  layout?: string;
  width?: number;
  height?: number;
  rotations?: "quaternion" | "bvh";
  want_keypoints?: boolean;
  want_status?: boolean;
  session?: string;
  resume?: boolean;
  rig?: string;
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

/** Choose the person at this place in a camera's pictures, measured from their top left corner. */
export interface Follow {
  type: "follow";
  x: number;
  y: number;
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
  camera?: string;
  keypoints?: Uint8Array;
}

/** This client's place in its room. Only a client whose hello asked for it gets it. */
export interface Status {
  type: "status";
  room: string;
  demo: boolean;
  camera: boolean;
  displaced?: string;
  rig?: string;
  other_cameras?: string[];
  activity?: "starting" | "silent" | "nobody" | "calibrating" | "disagrees" | "in_use";
  downloading: boolean;
  headset: "none" | "this" | "other";
  headset_name?: string;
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
  start_room?: string;
}

/** A room that nobody else is in. */
export interface NewOwnRoom {
  room: string;
}

/** Two ways into a room, which expire together. Each works once. */
export interface Invitation {
  room: string;
  phone_url: string;
  qr_rows: string[];
  headset_url: string;
  other_urls: string[];
  code: string;
  expires_in_s: number;
}

/** A six-digit code, or the secret from a QR code's fragment. */
export interface PairingRequest {
  secret: string;
  name?: string;
}

/** What pairing gives. Browsers get the token as a cookie too. */
export interface Pairing {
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

/** One humanoid bone at rest. */
export interface AvatarBone {
  position: [number, number, number];
  rotation: [number, number, number, number];
  parent_rotation: [number, number, number, number];
}

/** As much of an avatar as it takes to pose it without changing its shape. */
export interface AvatarSkeleton {
  name: string;
  bones: Record<string, AvatarBone>;
  hips_height_m: number;
  hips_parent_scale?: number;
}

/** OSC trackers for VRChat. Without an address, they go to the VRChat on this computer. */
export interface VrchatOutput {
  address?: string;
  trackers?: ("hip" | "feet" | "knees" | "chest" | "elbows")[];
}

/** The whole skeleton, for VTuber programs. With `avatar`, it has that avatar's bones instead of the person's. */
export interface VmcOutput {
  address?: string;
  avatar?: AvatarSkeleton;
}

/** Where else a room's poses go. One that is left out is off. */
export interface Outputs {
  vrchat?: VrchatOutput;
  vmc?: VmcOutput;
}

/** A field that is left out stays as it is, and null restores its default. */
export interface VrchatChange {
  on?: boolean;
  address?: string;
  trackers?: ("hip" | "feet" | "knees" | "chest" | "elbows")[];
}

/** A field that is left out stays as it is, and null restores its default. */
export interface VmcChange {
  on?: boolean;
  address?: string;
  avatar?: AvatarSkeleton;
}

/** An output that is left out stays as it is. */
export interface OutputsChange {
  vrchat?: VrchatChange;
  vmc?: VmcChange;
}

/** What one output is doing now. */
export interface OutputStatus {
  sending: boolean;
  trouble?: boolean;
  message: string;
}

/** Whether VRChat sends back its head and wrist poses. */
export interface ReturnStatus {
  receiving: boolean;
  message: string;
}

/** A room's outputs as they are now. `vrchat` and `vmc` are left out while they are off. */
export interface OutputsStatus {
  settings: Outputs;
  vrchat?: OutputStatus;
  vmc?: OutputStatus;
  vrchat_return?: ReturnStatus;
  vrchats_elsewhere: string[];
}

/** A room to keep. In its name, spaces become dashes and accents are dropped. */
export interface NewRoom {
  name: string;
}

/** Fields that are left out stay as they are. A height of null returns to automatic. */
export interface RoomChange {
  height_m?: number | null;
  recording?: boolean;
}

/** A room's poses over a span of time. */
export interface Recording {
  id: string;
  room: string;
  started_at: number;
  seconds: number;
  has_poses: boolean;
}

/** One open socket. A headset is a viewer that sends its devices. */
export interface Member {
  role: "camera" | "headset" | "viewer";
  name: string;
  device_id?: string;
}

/** One of a room's cameras. Places are in the space of the room's poses. */
export interface CameraReport {
  name?: string;
  label: string;
  activity: "starting" | "silent" | "nobody" | "calibrating" | "disagrees" | "in_use";
  frames_per_s: number;
  mirrored?: boolean;
  agreement?: number;
  late_ms?: number;
  position?: [number, number, number];
  direction?: [number, number, number];
  better_position?: [number, number, number];
}

/** A room as it is now. */
export interface RoomStatus {
  name: string;
  kept: boolean;
  demo: boolean;
  camera: boolean;
  cameras: CameraReport[];
  viewers: number;
  members: Member[];
  tracked: boolean;
  fusion: "none" | "aligning" | "aligned";
  frames_per_s: number;
  stages_ms: Record<string, number>;
  height_m?: number;
  height_source: "set" | "camera" | "measured" | "default";
  body_height_m: number;
  recording?: Recording;
  last_recording?: Recording;
  outputs: Outputs;
  sending_to: Record<string, string>;
  output_status: OutputsStatus;
  trouble?: string;
}

export type Message = Hello | Image | Keypoints | Follow | Devices | Skeleton | Pose | Status | Error;
