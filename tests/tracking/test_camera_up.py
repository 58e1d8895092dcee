"""Somebody who lies down is shown lying, and a camera that was really turned is believed."""

import numpy as np
import pytest

from helpers.scenes import LIMBS, Scene, lean_degrees, perform, positions, squats
from posewire import Tracker
from posewire.files.keypoints import read_keypoints
from posewire_protocol import skeleton
from posewire_protocol.rotations import matrix_from_euler

TIMES = np.arange(150) / 30
FRONT = (0, 1.0, 3.6)
SIDEWAYS = np.pi / 2


def tipping(angles, onto):
    """A straight body that tips about its feet, across the picture, onto its back, its front or its side."""
    yaw = {"back": np.pi / 2, "front": -np.pi / 2, "side": 0}[onto]
    standing = perform(TIMES, yaw=yaw)
    tip = matrix_from_euler("Z", np.broadcast_to(angles, TIMES.shape)[:, None])
    joints = standing.joints @ tip.swapaxes(1, 2)
    joints[..., 1] -= skeleton.lowest_point(joints)[:, None]
    return Scene(TIMES, tip[:, None] @ standing.world, joints + np.array([0.7, 0, 0]))


@pytest.mark.parametrize("onto", ["back", "front", "side"])
def test_somebody_who_lies_down_stays_lying(onto):
    poses = tipping(np.interp(TIMES, [1.5, 2.5], [0, np.pi / 2]), onto).track(eye=FRONT, noise_px=1)
    assert lean_degrees(positions(poses[:40])).max() < 10
    assert lean_degrees(positions(poses[85:])).min() > 70


@pytest.mark.parametrize("onto", ["back", "front"])
def test_somebody_who_is_lying_from_the_start_is_shown_lying_and_then_getting_up(onto):
    poses = tipping(np.interp(TIMES, [1.5, 2.5], [np.pi / 2, 0]), onto).track(eye=FRONT, noise_px=1)
    assert lean_degrees(positions(poses[:40])).min() > 70
    assert lean_degrees(positions(poses[-20:])).max() < 15


@pytest.mark.parametrize("take", ["111_38", "111_41", "140_03"])
def test_real_takes_of_lying_are_as_flat_as_the_truth(data, take):
    clip = read_keypoints(data / f"faults/lying_{take}.json")
    tracker = Tracker(focal_px=clip.focal_px)
    joints = positions([tracker.track(row) for row in clip.observations().split()])[:, LIMBS]
    truth = np.load(data / f"faults/lying_{take}.truth.npz")["joints"]
    spans_m = [np.ptp(points[..., 1], axis=1) for points in (joints, truth)]  # about 1.3 when standing, and 0.6 lying
    assert np.median(np.abs(spans_m[0] - spans_m[1])) < 0.25


@pytest.mark.parametrize("roll", [SIDEWAYS, -SIDEWAYS, np.pi, 0.7])
def test_a_camera_that_starts_turned_is_believed_at_once(roll):
    poses = perform(TIMES[:30]).track(focal=700, eye=FRONT, roll=roll)
    assert lean_degrees(positions(poses[5:])).max() < 10


def test_a_sideways_camera_that_sees_a_profile_is_believed_once_the_person_squats():
    poses = squats().track(focal=700, eye=(3.6, 1.0, 0), roll=SIDEWAYS)
    assert lean_degrees(positions(poses[-5:])).max() < 10


def test_a_camera_that_is_turned_slowly_is_believed_once_the_person_walks():
    tracker = Tracker(focal_px=600)
    for frame, roll in enumerate(np.interp(np.arange(60), [35, 50], [0, SIDEWAYS])):
        perform(TIMES[frame : frame + 1]).track(focal=600, eye=FRONT, roll=roll, tracker=tracker)
    walking = perform(TIMES[60:120])
    walking.joints[..., 0] += np.linspace(0, 1.2, 60)[:, None]
    poses = walking.track(focal=600, eye=FRONT, roll=SIDEWAYS, tracker=tracker)
    assert lean_degrees(positions(poses[-5:])).max() < 10
