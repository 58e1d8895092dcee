const REMEMBERED = "posewire-camera";
const CURES: Record<string, string> = {
  NotAllowedError:
    "The camera is blocked for this page. Allow it under the icon beside the address, or in the phone's " +
    "settings for this browser, and try again.",
  NotFoundError: "No camera was found. Plug one in, or open this page on a phone.",
  NotReadableError: "Another app is using the camera. Close it and try again.",
};

/** Open this camera, or else the one used last, or the front one. A failure's message says what to do. */
export async function openCamera(id?: string): Promise<MediaStream> {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the camera only over HTTPS. Scan the QR code, and open it in Safari or Chrome.");
  }
  const wanted = id ?? localStorage.getItem(REMEMBERED);
  const choice = wanted ? { deviceId: { exact: wanted } } : { facingMode: "user" };
  try {
    // With a height too, browsers would crop the picture to that shape.
    const stream = await navigator.mediaDevices.getUserMedia({ video: { ...choice, width: 1280, frameRate: 30 } });
    if (id) localStorage.setItem(REMEMBERED, id);
    return stream;
  } catch (error) {
    const { name } = error as Error;
    localStorage.removeItem(REMEMBERED);
    if (wanted && name === "OverconstrainedError") return openCamera(); // it has been unplugged
    throw new Error(CURES[name] ?? `The camera did not start (${name}). Close other apps that use it, and try again.`);
  }
}

export async function listCameras(): Promise<Option[]> {
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  return cameras.map(({ deviceId, label }, index) => ({ id: deviceId, label: label || `Camera ${index + 1}` }));
}

interface Option {
  id: string;
  label: string;
}

/** Call back with each new frame's capture time in seconds, until the signal aborts. */
export function onFrames(video: HTMLVideoElement, signal: AbortSignal, callback: (t: number) => void): void {
  const next = () =>
    video.requestVideoFrameCallback((now, { captureTime }) => {
      if (signal.aborted) return;
      next();
      // Some browsers give no capture time, or one on another clock.
      callback((captureTime && Math.abs(now - captureTime) < 1000 ? captureTime : now) / 1000);
    });
  next();
}
