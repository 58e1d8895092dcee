import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from helpers.headset import Wearer, exercise, wearer
from helpers.scenes import knee_degrees, pose_error_mm, positions
from helpers.server import posewire
from posewire import InputError, Tracker
from posewire.files.devices import read_devices
from posewire.tracking.observation import observe
from posewire.tracking.synchronisation import synchronise
from posewire_protocol import bvh, skeleton
from posewire_protocol.devices import WORN_ON

SCENE, SIZE = exercise(), (1280, 720)
ROWS, WEARER = SCENE.film(noise_px=3)[0], wearer(SCENE)
ANKLES, LATER = skeleton.pair("Foot"), np.arange(len(ROWS)) >= 75


def fuse(rows=ROWS, worn=WEARER.rows, clock_s=0.0, recentre_at=None, tracker=None):
    """As live: each frame is tracked with the devices up to its own moment, whatever time their clock gives that."""
    tracker = tracker or Tracker(focal_px=1000)
    poses = []
    for frame, t in enumerate(SCENE.times):
        if frame == recentre_at:
            tracker.recentre()
        if frame < len(worn):
            tracker.add_devices(t + clock_s, *worn[frame])
        poses.append(tracker.track_keypoints(rows[frame], t, layout="coco17", size=SIZE))
    return poses


def spliced(before, after):
    return np.where(LATER.reshape(-1, *[1] * (before.ndim - 1)), after, before)


@pytest.mark.parametrize(("yaw", "scale"), [(2.0, 1.0), (-0.8, 1.12), (3.1, 0.88)])
def test_the_body_lands_in_the_headsets_space_at_its_size_with_no_calibration(yaw, scale):
    worn = wearer(SCENE, yaw, scale=scale)
    poses = fuse(worn=worn.rows)
    assert all(pose.fused for pose in poses)
    assert worn.error_mm(poses, joints=WORN_ON) < 10
    assert worn.error_mm(poses) < 45
    assert skeleton.height_of(poses[-1].offsets) == pytest.approx(1.7 * scale, rel=0.04)


def test_devices_improve_the_pose():
    alone = SCENE.track(noise_px=3)
    assert pose_error_mm(positions(fuse())[30:], SCENE.joints[30:]) < pose_error_mm(
        positions(alone)[30:], SCENE.joints[30:]
    )


@pytest.mark.parametrize("clock_s", [-0.12, 0.15])
def test_the_clocks_are_aligned(clock_s):
    assert WEARER.error_mm(fuse(clock_s=clock_s), slice(120, 165), WORN_ON) < 15


@pytest.mark.parametrize("is_announced", [True, False])
def test_it_recovers_from_a_recentre(is_announced):
    moved = wearer(SCENE, yaw=0.3, shift=(0, 0, 0))
    poses = fuse(worn=spliced(WEARER.rows, moved.rows), recentre_at=75 if is_announced else None)
    assert moved.error_mm(poses, slice(135, None)) < 50


def test_it_recovers_from_a_bumped_phone():
    bumped = SCENE.film(noise_px=3, eye=(-1.4, 1.1, 3.3), roll=0.15)[0] + (150, 0, 0)
    assert WEARER.error_mm(fuse(rows=spliced(ROWS, bumped)), slice(140, None)) < 55


@pytest.mark.parametrize("fate", ["put down", "carried off"])
def test_a_controller_that_leaves_the_hand_does_not_drag_the_arm(fate):
    worn, lost = WEARER.rows.copy(), WEARER.rows.copy()
    worn[LATER, 1], lost[LATER, 1] = worn[75, 1], np.nan
    if fate == "carried off":
        worn[LATER, 1, 1] -= np.minimum(np.arange(LATER.sum()) * 0.03, 0.7)
        worn[LATER, 1, 0] += 0.1 * np.sin(np.arange(LATER.sum()) / 5)
    poses = fuse(worn=worn)
    by_camera_mm = WEARER.error_mm(fuse(worn=lost), slice(110, None), WORN_ON[1:2])
    assert WEARER.error_mm(poses, slice(110, None), WORN_ON[1:2]) < by_camera_mm + 20 < 170
    assert WEARER.error_mm(poses, slice(110, None), WORN_ON[2:]) < 15


def test_the_body_carries_on_from_the_headset_while_the_camera_is_out():
    rows = ROWS.copy()
    rows[75:130] = 0
    poses = fuse(rows=rows)
    joints = positions(poses)
    assert all(pose.tracked and not pose.seen for pose in poses[75:130])
    assert WEARER.error_mm(poses, slice(75, 130), WORN_ON) < 15
    assert_allclose(joints[90:130, ANKLES, 1].min(1), skeleton.ANKLE_HEIGHT, atol=0.03)
    assert knee_degrees(poses[90 + joints[90:130, 5, 1].argmin()].rotations).min() > 40
    assert np.linalg.norm(np.diff(joints[60:], axis=0), axis=-1).max() < 0.15
    assert WEARER.error_mm(poses, slice(160, None)) < 50


def test_the_camera_carries_on_in_the_same_space_when_the_headset_stops():
    poses = fuse(worn=WEARER.rows[:100])
    assert not poses[-1].fused
    assert np.linalg.norm(np.diff(positions(poses)[60:, 0] * (1, 0, 1), axis=0), axis=-1).max() < 0.08
    assert WEARER.error_mm(poses, slice(130, None)) < 200


def test_a_given_height_is_kept():
    assert skeleton.height_of(fuse(tracker=Tracker(height_m=1.8))[-1].offsets) == pytest.approx(1.8, abs=0.01)


@pytest.mark.parametrize("head", [None, [0, 1.6, 0], [0, 1.6, 0, 0, 0, 0, 0], [0, 1e9, 0, 0, 0, 0, 1], "head"])
def test_bad_devices_are_refused(head):
    with pytest.raises(InputError, match="device"):
        Tracker().add_devices(0, head)


def devices_file(path, times=SCENE.times, **more):
    rows = dict(zip(("head", "left", "right"), WEARER.rows.swapaxes(0, 1).tolist(), strict=True))
    path.write_text(json.dumps({"time": list(times)} | rows | more))
    return path


@pytest.mark.parametrize("mode", [[], ["--offline"]])
def test_track_fuses_files_whose_clocks_start_far_apart(tmp_path, mode):
    clip = {"layout": "coco17", "width": 1280, "height": 720, "fps": 30, "focal_px": 1000, "keypoints": ROWS.tolist()}
    (tmp_path / "a.json").write_text(json.dumps(clip))
    worn = devices_file(tmp_path / "worn.json", SCENE.times + 4321.5)
    assert posewire("track", tmp_path / "a.json", "-o", tmp_path, "--devices", worn, *mode).returncode == 0
    joints = bvh.read(tmp_path / "a.bvh").world()[1] / 100
    assert np.linalg.norm(joints - WEARER.joints, axis=-1)[60:].mean() < 0.045


def test_a_recording_of_something_else_is_refused():
    still = Wearer(WEARER.joints, np.repeat(WEARER.rows[:1], len(ROWS), 0))
    with pytest.raises(InputError, match="do not match"):
        synchronise(observe(SCENE.times, SIZE, "coco17", ROWS), SCENE.times + 100, still.rows)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"head": []}, "not a devices file"),
        ({"left": [None]}, "one row"),
        ({"time": list(range(0, 180 * 33, 33))}, "seconds"),
    ],
)
def test_bad_devices_files_are_explained(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read_devices(devices_file(tmp_path / "worn.json", **change))


@settings(max_examples=6)
@given(st.integers(0, 2**32))
def test_wild_devices_keypoints_and_clocks_never_give_a_broken_pose(seed):
    rng, tracker, t = np.random.default_rng(seed), Tracker(), 0.0
    for frame in range(50):
        worn, rows, fault = WEARER.rows[frame].copy(), ROWS[frame].copy(), rng.integers(8) if frame > 20 else -1
        t += rng.choice([0, -1, 3]) if fault == 0 else 1 / 30
        if fault == 1:
            worn[:, :3] = rng.normal(size=(3, 3)) * rng.choice([0, 1, 1000])
        elif fault == 2:
            rows[:, :2] = rng.uniform(0, 700, (17, 2))
        elif fault == 3:
            rows[rng.random(17) < 0.7] = 0
        tracker.add_devices(t, *worn)
        assert np.isfinite(tracker.track_keypoints(rows, t, layout="coco17", size=SIZE).positions()).all()
