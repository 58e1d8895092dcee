type Vector = [number, number, number];

const NEW_READING_WEIGHT = 0.15; // at the usual 60 readings a second, this smooths over about 0.1 s
const LEAST_UPRIGHT = 0.5; // the cosine of the greatest lean at which it is clear which way is down the picture

/**
 * Down in the picture's axes (x right, y down, z ahead), from the accelerometer's reading in the phone's.
 * iOS reports the opposite sign to the standard's, so we take the one that points down the picture. In a picture that
 * lies on its side neither does, and the server is left to find up.
 */
export function downInPicture([x, y, z]: Vector, screenDegrees: number, facing: string): Vector | undefined {
  const angle = (screenDegrees * Math.PI) / 180;
  const right = x * Math.cos(angle) - y * Math.sin(angle);
  const up = x * Math.sin(angle) + y * Math.cos(angle);
  const length = Math.hypot(x, y, z) * Math.sign(up);
  if (!(up / length > LEAST_UPRIGHT)) return undefined;
  const side = facing === "user" ? 1 : -1;
  return [(side * right) / length, up / length, (-side * z) / length];
}

/** The accelerometer, smoothed. */
export class Gravity {
  private reading: Vector | undefined;

  constructor() {
    addEventListener("devicemotion", ({ accelerationIncludingGravity: now }) => {
      if (now?.x == null || now.y == null || now.z == null) return;
      const blend = (value: number, axis: number) =>
        value + (1 - NEW_READING_WEIGHT) * ((this.reading?.[axis] ?? value) - value);
      this.reading = [now.x, now.y, now.z].map(blend) as Vector;
    });
  }

  /** Call this from a tap. Without permission, the server finds up by itself. */
  ask(): void {
    const events = globalThis.DeviceMotionEvent as { requestPermission?: () => Promise<string> } | undefined;
    events?.requestPermission?.().catch(() => {});
  }

  /** Only a camera that says which way it faces is fixed to the sensor. */
  read(facing: string | undefined): Vector | undefined {
    if (!this.reading || (facing !== "user" && facing !== "environment")) return undefined;
    return downInPicture(this.reading, screen.orientation?.angle ?? 0, facing);
  }
}
