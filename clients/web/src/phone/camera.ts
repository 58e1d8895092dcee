const STORAGE_KEY = "posewire-camera";
/** With a height too, browsers would crop the picture to that shape. */
const FORMAT = { width: 1280, frameRate: 30 };
const CURES: Record<string, string> = {
  NotAllowedError:
    "The camera is blocked for this page. Allow it under the icon beside the address, or in the phone's " +
    "settings for this browser, and try again.",
  NotFoundError: "No camera was found. Plug one in, or open this page on a phone.",
  NotReadableError: "Another app is using the camera. Close it and try again.",
};

/** A camera that did not open. Its name is the browser's, and its message says what to do. */
export class CameraError extends Error {
  constructor(override readonly name: string) {
    super(CURES[name] ?? `The camera did not start (${name}). Close other apps that use it, and try again.`);
  }
}

/** Open this camera and no other, or without an id the front one. */
export async function openCamera(id: string | undefined): Promise<MediaStreamTrack> {
  const choice = id ? { deviceId: { exact: id } } : { facingMode: "user" };
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { ...choice, ...FORMAT } })
    .catch((error: Error) => Promise.reject(new CameraError(error.name)));
  return stream.getVideoTracks()[0] as MediaStreamTrack;
}

/** Open the camera that the user has just chosen, or else the one that they chose last. */
export async function openChosenCamera(id?: string): Promise<MediaStreamTrack> {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the camera only over HTTPS. Scan the QR code, and open it in Safari or Chrome.");
  }
  const chosen = id ?? localStorage.getItem(STORAGE_KEY) ?? undefined;
  try {
    const track = await openCamera(chosen);
    if (id) localStorage.setItem(STORAGE_KEY, id);
    return track;
  } catch (error) {
    localStorage.removeItem(STORAGE_KEY);
    const isUnplugged = chosen && (error as Error).name === "OverconstrainedError";
    if (isUnplugged) return openCamera(undefined);
    throw error;
  }
}

export async function listCameras(): Promise<{ id: string; label: string }[]> {
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  return cameras.map(({ deviceId, label }, index) => ({ id: deviceId, label: label || `Camera ${index + 1}` }));
}
