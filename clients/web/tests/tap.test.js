import assert from "node:assert/strict";
import { test } from "node:test";
import { placeInPicture } from "../src/phone/tap";

const WIDE_BOX = { width: 400, height: 200 };
const SQUARE = { width: 640, height: 640 };

test("a tap is placed in the picture that is sent, past the margins and the mirror", () => {
  assert.deepEqual(placeInPicture({ x: 0.375, y: 0.25 }, WIDE_BOX, SQUARE, false), { x: 0.25, y: 0.25 });
  assert.deepEqual(placeInPicture({ x: 0.375, y: 0.25 }, WIDE_BOX, SQUARE, true), { x: 0.75, y: 0.25 });
  assert.deepEqual(placeInPicture({ x: 0.25, y: 0.625 }, SQUARE, WIDE_BOX, false), { x: 0.25, y: 0.75 });
});

test("a tap beside the picture, or before there is one, chooses nothing", () => {
  assert.equal(placeInPicture({ x: 0.2, y: 0.5 }, WIDE_BOX, SQUARE, false), undefined);
  assert.equal(placeInPicture({ x: 0.5, y: 0.5 }, WIDE_BOX, { width: 0, height: 0 }, false), undefined);
});
