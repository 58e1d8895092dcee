"""The wearer's height, and the floor of their headset's space."""

import numpy as np
import pytest

from helpers.headset import exercise, wearer
from helpers.scenes import knee_degrees, perform
from posewire import Tracker
from posewire_protocol import skeleton

SIZE = (1280, 720)
STANDING = wearer(perform(np.zeros(1))).rows[0]


def wear(tracker, rises_m, start_s=0.0):
    """The last pose of a headset that no camera sees, and that is this much above a 1.70 m person's in each frame."""
    for frame, rise_m in enumerate(rises_m):
        t = start_s + frame / 15
        tracker.add_devices(t, STANDING[0] + (0, rise_m, 0, 0, 0, 0, 0))
        pose = tracker.track_keypoints([], t, layout="coco17", size=SIZE)
    return pose


@pytest.mark.parametrize(
    "rises_m",
    [
        [0] * 15 + list(0.4 * np.sin(np.linspace(0, np.pi, 9))) + [0] * 3,
        [0] * 45 + [0.45] * 20 + [0] * 3,
        [0.45] * 15 + [0] * 30,
        [0] * 15 + [-0.6] * 150 + [0] * 3,
    ],
    ids=["a jump", "the headset lifted off", "held high before it is put on", "sitting for a long time"],
)
def test_an_unseen_wearer_stands_straight_at_their_own_height_after(rises_m):
    pose = wear(Tracker(), rises_m)
    assert skeleton.height_of(pose.offsets) == pytest.approx(1.7, abs=0.02)
    assert knee_degrees(pose.rotations).max() < 20


def test_a_height_that_is_taken_back_is_measured_again():
    tracker = Tracker(height_m=1.9)
    assert skeleton.height_of(wear(tracker, [0] * 5).offsets) == pytest.approx(1.9, abs=0.01)
    tracker.set_height(None)
    assert skeleton.height_of(wear(tracker, [0] * 5, 0.4).offsets) == pytest.approx(1.7, abs=0.02)


def fuse(tracker, scene, rows, start_s=0.0):
    for t, keypoints, devices in zip(start_s + scene.times, scene.film(noise_px=2)[0], rows, strict=True):
        tracker.add_devices(t, *devices)
        pose = tracker.track_keypoints(keypoints, t, layout="coco17", size=SIZE)
    return pose


def test_the_next_wearer_is_measured_afresh():
    tracker = Tracker(focal_px=1000)
    scene = exercise(3)
    fuse(tracker, scene, wearer(scene, scale=1.1).rows)
    tracker.recentre()
    fuse(tracker, scene, wearer(scene, scale=0.9).rows, start_s=3)
    assert tracker.measured_height_m == pytest.approx(1.7 * 0.9, abs=0.07)


@pytest.mark.parametrize(
    ("floor_m", "scale", "given_m"), [(-0.2, 1, None), (-0.2, 1, 1.7), (0, 0.88, None), (0.2, 0.88, None)]
)
def test_a_floor_that_may_be_anywhere_is_told_from_a_short_or_tall_person(floor_m, scale, given_m):
    tracker = Tracker(focal_px=1000, height_m=given_m)
    tracker.recentre(floor_is_known=False)
    scene = exercise()
    worn = wearer(scene, scale=scale)
    pose = fuse(tracker, scene, worn.rows + np.array([0, floor_m, 0, 0, 0, 0, 0]))
    assert pose.floor_m == pytest.approx(floor_m, abs=0.06 if floor_m else 0)
    assert skeleton.height_of(pose.offsets) == pytest.approx(1.7 * scale, abs=0.08)
    assert np.linalg.norm(pose.positions() - worn.joints[-1], axis=-1).mean() < 0.07


def test_without_a_camera_a_given_height_finds_the_floor():
    tracker = Tracker(height_m=1.7)
    tracker.recentre(floor_is_known=False)
    pose = wear(tracker, [-0.2] * 15)
    assert pose.floor_m == pytest.approx(-0.2, abs=0.02)
    assert knee_degrees(pose.rotations).max() < 15
