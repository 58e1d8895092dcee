import assert from "node:assert/strict";
import { test } from "node:test";
import { Quaternion, Vector3 } from "three";
import { Playback } from "../src/body/playback";

const Y = new Vector3(0, 1, 0);
const walking = (t) => ({ root: new Vector3(t, 0, 0), rotations: [new Quaternion().setFromAxisAngle(Y, t)] });

/** Show at 90 Hz somebody who walks at 1 m/s and turns at 1 rad/s, filmed at 30 Hz. */
function play(seconds, arrival, clock = (t) => t + 5000) {
  const [playback, shown] = [new Playback(), []];
  let frame = 0;
  for (let now = 0; now < seconds; now += 1 / 90) {
    for (; arrival(frame / 30, frame) <= now; frame++) playback.add(clock(frame / 30), walking(frame / 30), now);
    const posture = playback.sample(now);
    if (posture) shown.push({ now, x: posture.root.x, rotation: posture.rotations[0], still: playback.still });
  }
  return shown;
}

test("uneven poses at 30 Hz become even steps at 90 Hz, little later than they arrive", () => {
  const shown = play(4, (t, frame) => t + 0.05 + 0.03 * ((frame * 0.618) % 1)).slice(90);
  for (const [index, { now, x, rotation }] of shown.slice(1).entries()) {
    assert(Math.abs(90 * (x - shown[index].x) - 1) < 0.1);
    assert(now - x < 0.065 + 0.04, `${now - x} s behind`);
    assert(rotation.angleTo(walking(x).rotations[0]) < 1e-3);
  }
});

test("in an outage the body comes to rest on its last pose, and afterwards catches up at once", () => {
  const shown = play(5, (t) => (t > 2.01 && t < 4 ? 4.05 : t + 0.05));
  const during = shown.filter(({ now }) => now > 2 && now < 4);
  assert(during.every(({ x }) => x < 2.07));
  assert(during.at(-1).still && Math.abs(during.at(-1).x - 2) < 1e-3);
  assert(shown.filter(({ now }) => now > 4.5).every(({ now, x }) => now - x < 0.1));
});

test("a jump of the server's clock either way is followed", () => {
  for (const jump of [-900, 900]) {
    const shown = play(
      3,
      (t) => t + 0.05,
      (t) => t + (t > 1.5 ? jump : 0),
    );
    assert(shown.every(({ now, x }) => Math.abs(now - x) < 0.12));
  }
});
