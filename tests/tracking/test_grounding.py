import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers.scenes import knee_degrees, lean_degrees, perform, pose_error_mm, positions, squats, track_demo
from posewire import Tracker
from posewire.tracking.clips import ObservedClip, track_clips
from posewire.tracking.observation import observe
from posewire.tracking.offline import track_clips_offline
from posewire_models.inputs import MIRROR, sided
from posewire_protocol import limbs, skeleton
from posewire_protocol.rotations import matrix_from_xyzw

ANKLES, TIMES = skeleton.pair("Foot"), np.arange(120) / 30


def test_feet_stay_still_and_on_the_floor_through_real_squats():
    joints = positions(track_demo())[30:]
    assert np.linalg.norm(np.diff(joints[:, ANKLES], axis=0), axis=-1).mean() * 30 < 0.03
    assert_allclose(joints[:, ANKLES, 1], skeleton.ANKLE_HEIGHT, atol=0.035)
    assert np.ptp(joints[:, 0, 1]) > 0.2


def test_a_jump_leaves_the_floor_and_lands_on_it():
    flight = TIMES - 2
    height = np.maximum(2.4 * flight - 4.9 * flight**2, 0)
    crouch = 0.5 * np.exp(-(((TIMES - 1.75) / 0.15) ** 2)) + 0.5 * np.exp(-(((TIMES - 2.72) / 0.15) ** 2))
    ankles = positions(perform(TIMES, squat=crouch, jump=height).track())[:, ANKLES, 1].min(1)
    assert ankles.max() - skeleton.ANKLE_HEIGHT > 0.6 * height.max()
    assert_allclose(ankles[-20:], skeleton.ANKLE_HEIGHT, atol=0.03)


@pytest.mark.parametrize(("with_gravity", "limit"), [(False, 7), (True, 3)])
@pytest.mark.parametrize("camera", [{"eye": (1, 2.8, 2.8)}, {"eye": (-1, 0.1, 2.8), "roll": 0.3}])
def test_the_body_does_not_lean_with_the_camera(camera, with_gravity, limit):
    assert lean_degrees(positions(squats().track(with_gravity=with_gravity, **camera))[-1]) < limit


@pytest.mark.parametrize("with_gravity", [False, True])
def test_turning_the_phone_mid_stream_ends_upright(with_gravity):
    tracker = Tracker(focal_px=700)
    perform(TIMES).track(focal=700, tracker=tracker, with_gravity=with_gravity)
    turned = perform(TIMES + 4).track(focal=700, tracker=tracker, with_gravity=with_gravity, roll=np.pi / 2)
    assert lean_degrees(positions(turned[60:])).max() < 8
    portrait = perform(TIMES + 8).track(size=(720, 1280), focal=700, tracker=tracker, with_gravity=with_gravity)
    assert lean_degrees(positions(portrait[5:])).max() < 8


def test_height_sets_the_size():
    pose = squats().track(tracker=Tracker(focal_px=1000, height_m=1.95))[-1]
    crown = pose.positions()[skeleton.JOINTS.index("Head"), 1] + skeleton.END_SITES["Head"][1]
    assert crown == pytest.approx(1.95, abs=0.04)


def test_elbows_and_knees_are_hinges_that_bend_one_way_and_never_flip():
    rotations = np.array([pose.rotations for pose in perform(TIMES, yaw=TIMES * np.pi).track(noise_px=2)])
    hinges = rotations[:, limbs.LOWER, :3]
    flexion = (hinges * limbs.HINGE).sum(-1, keepdims=True)
    assert flexion.min() > -1e-4
    assert_allclose(hinges, flexion * limbs.HINGE, atol=1e-4)
    assert np.degrees(2 * np.arccos(np.abs((rotations[1:] * rotations[:-1]).sum(-1)).clip(0, 1))).max() < 45


def test_standing_straight_has_straight_legs_and_faces_the_way_the_person_does():
    pose = perform(TIMES, yaw=0.6).track("halpe26", eye=(0, 1.2, 3.5))[-1]
    assert knee_degrees(pose.rotations).max() < 12
    forward = skeleton.world_from_local(matrix_from_xyzw(pose.rotations))[
        [0, skeleton.JOINTS.index("Head"), *ANKLES], :, 2
    ]
    assert_allclose(np.arctan2(forward[:, 0], forward[:, 2]), 0.6, atol=0.25)


def test_hidden_legs_stand_calmly():
    rows, _ = perform(TIMES).film(noise_px=1.5)
    rows[:, sided("knee", "ankle")] = 0
    tracker = Tracker()
    poses = [
        tracker.track_keypoints(row, t, layout="coco17", size=(1280, 720)) for row, t in zip(rows, TIMES, strict=True)
    ]
    ankles = positions(poses)[30:, ANKLES]
    assert_allclose(ankles[..., 1], skeleton.ANKLE_HEIGHT, atol=0.05)
    assert np.linalg.norm(np.diff(ankles, axis=0), axis=-1).mean() * 30 < 0.15


@pytest.mark.parametrize("points", [17, 13], ids=["all", "all but the legs"])
def test_a_short_swap_of_left_and_right_does_not_turn_the_body_round(points):
    scene = squats()
    rows, _ = scene.film()
    rows[50:57, :points] = rows[50:57, MIRROR[:points]]
    tracker = Tracker(focal_px=1000)
    poses = [
        tracker.track_keypoints(row, t, layout="coco17", size=(1280, 720)) for row, t in zip(rows, TIMES, strict=True)
    ]
    assert np.abs(positions(poses) - positions(scene.track())).max() < 0.15


def test_offline_is_closer_and_smoother_than_live():
    scene = squats()
    rows, _ = scene.film(noise_px=8)
    clip = ObservedClip(observe(TIMES, (1280, 720), "coco17", rows, 1000))
    offline, live = (positions(run([Tracker().person], [clip])[0]) for run in (track_clips_offline, track_clips))
    assert pose_error_mm(offline, scene.joints) < pose_error_mm(live, scene.joints)
    assert np.abs(np.diff(offline, 2, axis=0)).mean() < np.abs(np.diff(live, 2, axis=0)).mean()
