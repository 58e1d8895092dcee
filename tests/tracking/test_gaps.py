"""Frames with nobody in them, and parts of the body that are out of view."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers.scenes import knee_degrees, lean_degrees, perform, positions
from helpers.server import posewire
from posewire import Tracker
from posewire.tracking.observation import observe
from posewire_models.inputs import sided
from posewire_protocol import bvh, skeleton

TIMES = np.arange(150) / 30
SIZE = (1280, 720)
SPEED_M_S = 0.8
ANKLES = skeleton.pair("Foot")


def crossing(*gaps):
    """Keypoints of somebody who crosses the picture, and is lost in these slices of frames."""
    scene = perform(TIMES)
    scene.joints[..., 0] += SPEED_M_S * (TIMES[:, None] - 2.5)
    rows, _ = scene.film(eye=(0, 1.2, 4.5))
    for gap in gaps:
        rows[gap] = 0
    return rows


def track(rows):
    tracker = Tracker(focal_px=1000)
    return [tracker.track(row) for row in observe(TIMES[: len(rows)], SIZE, "coco17", rows, 1000).split()]


def test_a_live_body_blends_back_in_after_a_short_gap():
    hips = positions(track(crossing(slice(40, 65))))[:, 0]
    unbroken = positions(track(crossing()))[:, 0]
    assert np.abs(np.diff(hips[:, 0])).max() < 0.15  # they went 0.67 m unseen
    assert_allclose(hips[80:, 0], unbroken[80:, 0], atol=0.08)


def test_a_file_bridges_a_short_gap_holds_through_a_long_one_and_lists_both(tmp_path):
    rows = crossing(slice(30, 54), slice(80, 125))
    clip = {"layout": "coco17", "width": 1280, "height": 720, "fps": 30, "focal_px": 1000, "keypoints": rows.tolist()}
    (tmp_path / "a.json").write_text(json.dumps(clip))
    result = posewire("track", tmp_path / "a.json", "-o", tmp_path)
    assert "Nobody from 1.00 to 1.77 s, 2.67 to 4.13 s" in result.stdout + result.stderr
    speeds = np.diff(bvh.read(tmp_path / "a.bvh").world()[1][:, 0, 0]) / 100 * 30
    assert_allclose(speeds[30:53], SPEED_M_S, atol=0.25)
    assert_allclose(speeds[80:100], 0, atol=1e-3)


@pytest.mark.parametrize("changed", ["camera", "person"])
def test_another_camera_or_person_owes_nothing_to_the_last_ones_movement(changed):
    before = observe(TIMES[:30], SIZE, "coco17", perform(TIMES[:30], squat=1, yaw=1.5).film()[0], 1000)
    after = observe(TIMES[30:31], SIZE, "coco17", perform(TIMES[:1]).film()[0], 1000)
    getattr(after, changed)[:] = 7
    tracker = Tracker()
    for row in before.split():
        tracker.track(row)
    assert knee_degrees(tracker.track(after).rotations) == pytest.approx(
        knee_degrees(Tracker().track(after).rotations), abs=1
    )


def test_a_head_and_shoulders_get_a_body_that_stands_still_with_its_arms_down():
    scene = perform(TIMES, yaw=0.2 * np.sin(TIMES))
    rows, _ = scene.film(eye=(0, 1.4, 2), focal=600, noise_px=1.5)
    rows[:, sided("elbow", "wrist", "hip", "knee", "ankle")] = 0
    poses = track(rows)
    joints = positions(poses)
    assert knee_degrees([pose.rotations for pose in poses]).max() < 20
    assert lean_degrees(joints).max() < 8
    assert np.ptp(joints[30:, ANKLES], axis=0).max() < 0.12
    assert (joints[:, skeleton.pair("Hand"), 1] < joints[:, :1, 1] + 0.1).all()


def test_legs_that_come_into_view_are_followed_again_without_a_jump():
    rows, _ = perform(TIMES, squat=0.7).film()
    rows[:60, sided("hip", "knee", "ankle")] = 0
    knees = knee_degrees([pose.rotations for pose in track(rows)])
    assert knees[:60].max() < 20
    assert np.abs(np.diff(knees, axis=0)).max() < 20
    assert knees[-1] == pytest.approx(np.degrees(1.8 * 0.7), abs=15)
