import assert from "node:assert/strict";
import { test } from "node:test";
import { Euler, Quaternion, Vector3 } from "three";
import { downInPicture } from "../src/phone/gravity";
import { FRAME_MS, Pacer } from "../src/phone/pacer";

/** Film at 30 fps over a simulated link. Gives each frame's send time, round trip and size. */
function film(seconds, { delayMs = 2, jitterMs = 0, kbPerS = () => 5000, outage = [0, 0] }) {
  const [pacer, frames] = [new Pacer(), []];
  let [free, answered, next] = [0, 0, 0];
  for (let now = 0; now < 1000 * seconds; now += FRAME_MS) {
    for (; frames[next]?.answered <= now; next++) pacer.answered(next, frames[next].answered, 8);
    if (!pacer.hasRoom) continue;
    const { side, quality } = pacer.format;
    free = Math.max(free, now) + (1000 * 50 * quality * (side / 640) ** 2) / kbPerS(now);
    answered = Math.max(answered, free + delayMs + 8 + jitterMs * ((frames.length * 0.618) % 1));
    if (answered > outage[0]) answered = Math.max(answered, outage[1]);
    pacer.sent(frames.length, now);
    frames.push({ sent: now, answered, lag: answered - now, side, quality });
  }
  return frames;
}
const between = (frames, from, to) => frames.filter(({ sent }) => sent >= 1000 * from && sent < 1000 * to);
const meanLag = (frames) => frames.reduce((sum, { lag }) => sum + lag, 0) / frames.length;

test("a long link that jitters keeps the full rate and quality", () => {
  const frames = between(film(20, { delayMs: 100, jitterMs: 50 }), 5, 20);
  assert(frames.length > 15 * 26, `${frames.length} frames`);
  assert(frames.every(({ side, quality }) => side === 640 && quality === 0.8));
});

test("a narrow link gets small pictures and little lag, and large ones again when it widens", () => {
  const frames = film(90, { kbPerS: (now) => (now > 5000 && now < 65_000 ? 300 : 5000) });
  const narrow = between(frames, 12, 65);
  assert(narrow.length > 53 * 22, `${narrow.length} frames`);
  assert(meanLag(narrow) < 90, `${meanLag(narrow)} ms`);
  assert.equal(frames.at(-1).quality, 0.8);
});

test("an outage leaves no backlog and costs no quality", () => {
  const frames = film(10, { delayMs: 100, jitterMs: 30, outage: [5000, 7000] });
  assert(between(frames, 5, 7).length <= 8);
  assert(between(frames, 7, 10).every(({ lag, quality }) => lag < 160 && quality === 0.8));
});

test("gravity is down in the picture for either camera, any turn of the screen and either sign", () => {
  const down = new Vector3(0, -1, 0);
  const pictureAxes = { environment: [1, -1, -1], user: [-1, -1, 1] }; // in the screen's
  for (const degrees of [0, 90, 180, 270]) {
    for (const [facing, axes] of Object.entries(pictureAxes)) {
      const screen = new Quaternion().setFromEuler(new Euler(0.3, 1, -0.2, "YXZ"));
      const phone = screen.clone().multiply(new Quaternion().setFromEuler(new Euler(0, 0, (degrees * Math.PI) / 180)));
      const truth = down
        .clone()
        .applyQuaternion(screen.invert())
        .multiply(new Vector3(...axes));
      for (const sign of [-9.8, 9.8]) {
        const reading = down.clone().applyQuaternion(phone.clone().invert()).multiplyScalar(sign);
        assert(truth.distanceTo(new Vector3(...downInPicture([...reading], degrees, facing))) < 1e-6);
      }
    }
  }
  assert.equal(downInPicture([9.8, 0.3, 0], 0, "user"), undefined);
  assert.equal(downInPicture([0, 0, 0], 0, "user"), undefined);
});
