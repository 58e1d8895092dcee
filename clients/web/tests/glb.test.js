import assert from "node:assert/strict";
import { test } from "node:test";
import { checkGlb } from "../src/body/glb";

test("a binary glTF file that is cut anywhere after its magic is called cut off", () => {
  const { buffer } = Uint8Array.of(...new TextEncoder().encode("glTF"), 2, 0, 0, 0, 40, 0, 0, 0, ...new Uint8Array(28));
  assert.equal(checkGlb(buffer), "whole");
  for (let length = 4; length < 40; length++) assert.equal(checkGlb(buffer.slice(0, length)), "cut off");
  assert.equal(checkGlb(buffer.slice(1)), "foreign");
  assert.equal(checkGlb(new ArrayBuffer(0)), "foreign");
});
