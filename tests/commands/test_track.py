import json
import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pybvh
import pytest
from numpy.testing import assert_allclose

from helpers.scenes import DEMO, lean_degrees, perform, positions, squats, track_demo
from helpers.server import posewire
from posewire import InputError
from posewire.files.keypoints import read_keypoints
from posewire.files.motion import Motion
from posewire.files.writers import bvh_bytes
from posewire_protocol import bvh, skeleton
from posewire_protocol.rotations import matrix_from_xyzw

SHORT = DEMO | {"keypoints": DEMO["keypoints"][:30]}
THREE = """
import { readFileSync } from "node:fs";
import { AnimationMixer, Vector3 } from "three";
import { BVHLoader } from "three/addons/loaders/BVHLoader.js";
const { skeleton, clip } = new BVHLoader().parse(readFileSync(process.argv[1], "utf8"));
const mixer = new AnimationMixer(skeleton.bones[0]);
mixer.clipAction(clip).play();
mixer.update(1);
const bones = skeleton.bones.filter((bone) => bone.name !== "ENDSITE");
const joints = bones.map((bone) => bone.getWorldPosition(new Vector3()).toArray());
console.log(JSON.stringify({ duration: clip.duration, joints }));
"""


def write(path, clip):
    path.write_text(json.dumps(clip))
    return path


def as_bvh(poses):
    return bvh_bytes(Motion.from_poses(poses)).decode()


def test_a_real_video_opens_upright_and_at_its_own_speed_in_pybvh_and_three_js(videos, node, tmp_path):
    out, preview = tmp_path / "squats.bvh", tmp_path / "squats.webm"
    assert posewire("track", videos / "tfjs_squats.mp4", "-o", out, "--preview", preview).returncode == 0
    motion = pybvh.read_bvh_file(out)
    joints = motion.joint_positions()
    assert (len(joints), motion.frame_time) == (65, pytest.approx(0.2))
    assert lean_degrees(joints[joints[:, 0, 1].argmax()]) < 8
    assert 80 < joints[:, 0, 1].max() < 100

    web = Path(__file__).parents[2] / "clients/web"
    loaded = json.loads(subprocess.check_output([node, "--input-type=module", "-e", THREE, out], cwd=web))
    assert loaded["duration"] == pytest.approx(12.8)
    assert_allclose(loaded["joints"], joints[5], atol=0.05)
    assert cv2.VideoCapture(str(preview)).get(cv2.CAP_PROP_FRAME_COUNT) == 65


def test_a_video_that_is_cut_off_gives_what_it_has_and_says_so(videos, tmp_path):
    whole = (videos / "intel_upper_body_walk.mkv").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) * 19 // 20])
    assert "cut.mkv: it is cut off" in posewire("track", tmp_path / "cut.mkv", "-o", tmp_path).stderr
    assert 75 < len(bvh.read(tmp_path / "cut.bvh").rotations) < 89


def test_a_file_gives_the_live_streams_rotations_with_the_feet_where_they_were(tmp_path):
    assert posewire("track", write(tmp_path / "a.json", DEMO), "-o", tmp_path).returncode == 0
    motion, live = bvh.read(tmp_path / "a.bvh"), track_demo()
    assert_allclose(motion.rotations, matrix_from_xyzw(np.array([pose.rotations for pose in live])), atol=1e-3)
    feet = skeleton.pair("Foot")
    assert_allclose(motion.world()[1][:, feet].mean(1) / 100, positions(live)[:, feet].mean(1), atol=0.003)


def test_a_long_gap_and_both_ends_hold_the_nearest_pose():
    frames = [[]] * 3 + DEMO["keypoints"][:10] + [[]] * 38 + DEMO["keypoints"][30:40] + [[]] * 2
    rotations = bvh.parse(as_bvh(track_demo(frames=frames))).rotations
    assert len(rotations) == len(frames)
    for empty, nearest in ((0, 3), (30, 12), (33, 51), (62, 60)):
        assert_allclose(rotations[empty], rotations[nearest], atol=1e-4)


def test_uneven_frames_are_resampled_to_true_speed():
    poses = squats(np.r_[np.arange(0, 2, 1 / 30), np.arange(2, 4.01, 1 / 10)]).track()
    motion = bvh.parse(as_bvh(poses))
    assert (len(motion.rotations), motion.frame_time) == (121, pytest.approx(1 / 30))
    assert motion.translations[90, 0, 1] / 100 == pytest.approx(poses[70].root[1], abs=0.02)


def test_a_motion_keeps_the_joints_that_its_poses_have():
    poses = track_demo(frames=DEMO["keypoints"][:5])
    parents = (*skeleton.PARENTS, skeleton.JOINTS.index("LeftHand"))
    tree = skeleton.JointTree((*skeleton.JOINTS, "Finger"), parents, skeleton.END_SITES | {"Finger": (0.02, 0, 0)})
    with_finger = [
        replace(
            pose,
            tree=tree,
            rotations=np.vstack([pose.rotations, (0, 0, 0, 1)]),
            offsets=np.vstack([pose.offsets, (0.09, 0, 0)]),
        )
        for pose in poses
    ]
    body, more = bvh.parse(as_bvh(poses)), bvh.parse(as_bvh(with_finger))
    finger = more.names.index("Finger")
    assert_allclose(more.offsets[finger], (9, 0, 0))
    assert_allclose(np.delete(more.world()[1], finger, 1), body.world()[1], atol=0.01)


def test_turning_round_twice_has_no_euler_jumps():
    times = np.arange(240) / 30
    text = as_bvh(perform(times, yaw=times * np.pi / 2).track())
    angles = np.loadtxt(text.splitlines()[-240:])[:, 3:]
    assert np.abs(np.diff(angles, axis=0)).max() < 45
    assert angles[-1, 2] - angles[0, 2] == pytest.approx(720, abs=30)


def test_one_bad_input_does_not_lose_the_others_or_an_earlier_result(tmp_path):
    (tmp_path / "[red]cut.mp4").write_bytes(b"\0" * 100)
    (tmp_path / "out").mkdir()
    earlier = as_bvh(track_demo(frames=SHORT["keypoints"][:2]))
    (tmp_path / "out/empty.bvh").write_text(earlier)
    (tmp_path / "out/theirs.bvh").write_text("HIERARCHY")
    inputs = [tmp_path / "[red]cut.mp4", write(tmp_path / "empty.json", SHORT | {"keypoints": [[], None]})]
    inputs.append(write(tmp_path / "theirs.json", SHORT))
    result = posewire("track", *inputs, write(tmp_path / "good.json", SHORT), "-o", tmp_path / "out", "--offline")
    assert result.returncode == 1
    assert "[red]cut.mp4: not a video" in result.stderr
    assert "empty.json: nobody was found" in result.stderr
    assert (tmp_path / "out/empty.bvh").read_text() == earlier
    assert "theirs.bvh exists and is not a BVH file that Posewire wrote" in result.stderr
    assert (tmp_path / "out/theirs.bvh").read_text() == "HIERARCHY"
    assert len(bvh.read(tmp_path / "out/good.bvh").rotations) == 30


def test_nothing_is_written_over_an_input_or_twice_to_one_name(tmp_path):
    clip = write(tmp_path / "a.json", SHORT)
    assert "does not write .json files" in posewire("track", clip, "-o", clip).stderr
    assert "would both be written" in posewire("track", clip, tmp_path / "a.mp4", "-o", tmp_path).stderr
    assert json.loads(clip.read_text()) == SHORT


def test_options_stand_in_for_a_clips_missing_fields(tmp_path):
    bare, out = write(tmp_path / "bare.JSON", {"Keypoints": SHORT["keypoints"]}), tmp_path / "a.bvh"
    assert "--size" in posewire("track", bare, "-o", out).stderr
    posewire("track", bare, "-o", out, "--layout", "BlazePose-33", "--size", "720X1280", "--fps", 15)
    assert bvh.read(out).frame_time == pytest.approx(1 / 15)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1]", "not a keypoint clip"),
        (json.dumps(SHORT | {"fps": 0}), "fps"),
        (json.dumps(SHORT | {"keypoints": []}), "keypoints"),
        (json.dumps(SHORT | {"keypoints": [SHORT["keypoints"][0], [[1, 2, 3]]]}), "frame 1: blazepose33 has 33 rows"),
    ],
    ids=range(6),
)
def test_a_bad_clip_names_its_fault(tmp_path, content, cause):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_keypoints(tmp_path / "a.json").observations()
