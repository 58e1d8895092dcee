import assert from "node:assert/strict";
import { test } from "node:test";
import { Adviser, adviceFor } from "../src/phone/advice";
import { bannerFor } from "../src/phone/banner";
import { POINTS, toDetection } from "../src/phone/keypoints";

const SIZE = { width: 640, height: 480 };
/** Each left point's place in a standing body of length 1: towards the picture's right, and down from the nose. */
const BODY = { ear: [0.04, 0], shoulder: [0.12, 0.15], hip: [0.07, 0.5], knee: [0.07, 0.75], ankle: [0.07, 1] };

/** As the server gives a person whose nose and ankles are at these fractions of the picture. */
function person(top, bottom, { x = 0.5, hidden = [], without = [], isLying = false } = {}) {
  const length = (bottom - top) * (isLying ? SIZE.width : SIZE.height);
  const rows = POINTS.flatMap((name) => {
    const [side, part] = name.split("_");
    const [across, along] = name === "nose" ? [0, 0] : (BODY[part] ?? [NaN, NaN]);
    const aside = (side === "left" ? across : -across) * length;
    const [px, py] = isLying
      ? [top * SIZE.width + along * length, x * SIZE.height + aside]
      : [x * SIZE.width + aside, top * SIZE.height + along * length];
    const isInside = px >= 0 && px <= SIZE.width && py >= 0 && py <= SIZE.height && !without.includes(name);
    return isInside ? [px, py, hidden.includes(name) ? 0.1 : 0.9] : [0, 0, 0];
  });
  return toDetection(Float32Array.from(rows), SIZE);
}
const wordsFor = (...place) => adviceFor(person(...place))?.words;

test("a whole body needs no advice, even side on or lying down", () => {
  assert.equal(wordsFor(0.1, 0.9), undefined);
  assert.equal(wordsFor(0.1, 0.9, { x: 0.2 }), undefined);
  assert.equal(wordsFor(0.1, 0.9, { hidden: ["left_ankle", "left_knee", "left_ear"] }), undefined);
  assert.equal(wordsFor(0.2, 0.8, { x: 0.75, isLying: true }), undefined);
});

test("feet are cut off as soon as there is no room for them below the ankles", () => {
  for (const ankles of [0.96, 0.98, 1.05, 1.4]) assert.equal(wordsFor(0.1, ankles), "Step back");
  assert.equal(wordsFor(0.5, 1.1), "Tilt down");
  assert.equal(wordsFor(0.1, 0.9, { hidden: ["left_ankle", "right_ankle"] }), "Feet hidden");
  const feet = ["left_ankle", "right_ankle"];
  assert.equal(wordsFor(0.1, 0.8, { without: feet }), "Feet hidden");
  assert.equal(wordsFor(0.1, 0.8, { without: [...feet, "left_knee", "right_knee"] }), "Feet hidden");
});

test("somebody partly out at the side is sent towards the middle, in their own left and right", () => {
  assert.equal(wordsFor(0.1, 0.9, { x: 0.99 }), "Move right");
  assert.equal(wordsFor(0.1, 0.9, { x: 0.89 }), "Move right"); // as the detector squeezes them in
  assert.equal(wordsFor(0.1, 0.9, { x: 0.08 }), "Move left");
  assert.equal(wordsFor(0.2, 0.8, { x: 0.88, without: ["left_shoulder"] }), "Move right");
  assert.equal(wordsFor(0.5, 1.1, { x: 0.7, isLying: true }), "Move right");
});

test("a head that is cut off, a small body and nobody each have their advice", () => {
  assert.match(adviceFor(person(-0.1, 0.9)).detail, /head is out/);
  assert.equal(wordsFor(-0.05, 0.6), "Tilt up");
  assert.equal(wordsFor(0.4, 0.55), "Come closer");
  assert.equal(adviceFor(undefined).words, "Step in");
});

test("one bad frame does not change the advice", () => {
  const adviser = new Adviser();
  adviser.update(person(0.1, 0.9), 0);
  adviser.update(undefined, 100);
  assert.equal(adviser.advice, undefined);
  adviser.update(undefined, 1000);
  assert.equal(adviser.advice.words, "Step in");
});

test("nor does one good frame in many keep the screen green", () => {
  const adviser = new Adviser();
  for (let frame = 0; frame < 60; frame++) adviser.update(person(0.1, frame % 10 ? 1.1 : 0.9), 33 * frame);
  assert.equal(adviser.advice.words, "Step back");
});

const WELL = { camera: "live", isDownloading: false, answers: "flowing" };

test("the screen is green only while a whole body's poses come back", () => {
  assert.deepEqual(bannerFor(WELL), { words: "Tracking", detail: "", tone: "good" });
  const faults = [
    [{ camera: "lost" }, "No camera"],
    [{ camera: "paused" }, "No picture"],
    [{ answers: "awaited" }, "Starting"],
    [{ answers: "overdue" }, "No answer"],
    [{ trouble: { kind: "offline", title: "Not connected" } }, "No server"],
    [{ advice: adviceFor(undefined) }, "Step in"],
  ];
  for (const [fault, words] of faults) {
    const banner = bannerFor({ ...WELL, ...fault });
    assert.equal(banner.words, words);
    assert.notEqual(banner.tone, "good");
  }
});

test("the WiFi is not blamed for a download or a camera", () => {
  assert.match(bannerFor({ ...WELL, answers: "overdue", isDownloading: true }).detail, /downloading/);
  assert.match(bannerFor({ ...WELL, trouble: { kind: "refused" }, isDownloading: true }).detail, /downloading/);
  assert.doesNotMatch(bannerFor({ ...WELL, answers: "overdue", camera: "paused" }).detail, /WiFi/);
});

test("among other cameras, the screen is green only while this one is in use", () => {
  assert.equal(bannerFor({ ...WELL, activity: "in_use" }).words, "Tracking");
  for (const activity of ["starting", "silent", "nobody", "calibrating", "disagrees"]) {
    assert.equal(bannerFor({ ...WELL, activity }).tone, "wait");
  }
});

test("a camera may be low on the legs only if the room has another", () => {
  const advice = adviceFor(person(-0.6, 0.8));
  assert.equal(bannerFor({ ...WELL, advice }).words, "Step back");
  assert.equal(bannerFor({ ...WELL, advice, activity: "calibrating" }).words, "Move about");
  assert.equal(bannerFor({ ...WELL, advice, activity: "in_use" }).words, "Legs only");
  assert.equal(bannerFor({ ...WELL, advice: adviceFor(person(0.1, 1.1)), activity: "in_use" }).words, "Step back");
});
