import assert from "node:assert/strict";
import { test } from "node:test";
import { roomState } from "../src/common/room-state";
import { firstPersonState, otherHeadset, roomNotice } from "../src/headset/notices";

const TRACKED = { tracked: true, seen: true, fused: false };
const UNTRACKED = { tracked: false, seen: false, fused: false };

test("a room's state tells no camera from a silent one, and from an empty picture", () => {
  const kind = (facts) => roomState({ hasCamera: true, isAligning: false, ...facts }).kind;
  assert.equal(kind({ pose: TRACKED }), "tracking");
  assert.equal(kind({ pose: TRACKED, isAligning: true }), "aligning");
  assert.equal(kind({ pose: UNTRACKED }), "nobody");
  assert.equal(kind({}), "silent");
  assert.equal(kind({ pose: UNTRACKED, hasCamera: false }), "waiting");
  assert.equal(kind({ pose: { tracked: true, seen: false, fused: true }, hasCamera: false }), "unseen");
  assert.equal(kind({ pose: TRACKED, trouble: { kind: "offline" } }), "offline");
});

test("a second headset is told whose the room is, unless the server has gone", () => {
  const tracking = roomState({ pose: TRACKED, hasCamera: true });
  const other = otherHeadset({ headset: "other", headset_name: "VRChat" });
  assert.equal(firstPersonState(tracking, other).title, "Room in use");
  assert.match(firstPersonState(tracking, other).cure, /VRChat/);
  assert.equal(firstPersonState(tracking, otherHeadset({ headset: "this" })).title, "Tracking");
  assert.equal(firstPersonState(roomState({ trouble: { kind: "offline" } }), other).kind, "offline");
});

test("an empty recording is reported until the next begins", () => {
  assert.match(roomNotice({ last_recording: { has_poses: false } }), /Nothing was recorded/);
  assert.equal(roomNotice({ last_recording: { has_poses: false }, recording: {} }), "");
  assert.equal(roomNotice({ last_recording: { has_poses: true } }), "");
});
