"""Behaviour on real video that has no 3D truth."""

from itertools import islice

import cv2
import numpy as np
import pytest

from helpers.scenes import knee_degrees, lean_degrees, positions
from posewire import InputError, Tracker
from posewire.files.video import Video
from posewire.service.pictures import Decoder
from posewire.tracking.image_observer import ImageObserver
from posewire_models.detector import optical_flow
from posewire_models.detector.default import default_detector
from posewire_models.detector.region_tracking import RegionTracker
from posewire_models.inputs import sided
from posewire_protocol import skeleton

HIPS = sided("hip")


def track(frames):
    tracker = Tracker()
    return [tracker.track_image(image, t) for t, image in frames]


def at_30_hz(images):
    return [(index / 30, image) for index, image in enumerate(images)]


@pytest.fixture(scope="module")
def woman(videos):
    return cv2.resize(next(iter(Video(videos / "tfjs_squats.mp4")))[1], (360, 640), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def man(videos):
    image = next(islice(Video(videos / "bodypose3d_sit_stand.mp4"), 16, None))[1]
    return cv2.resize(image[:, 150:450], (266, 640), interpolation=cv2.INTER_AREA)


def test_bottles_are_never_taken_for_a_person(videos):
    assert not any(pose.tracked for pose in track(Video(videos / "intel_nobody_bottles.mp4")))


def test_a_rotation_tag_is_obeyed(videos):
    frames = list(Video(videos / "iphone_rot90_hevc_nobody.mov"))
    assert frames[0][1].shape == (1280, 720, 3)
    assert not any(pose.tracked for pose in track(frames))


def test_people_are_tracked_while_in_the_room_and_nobody_between_them(videos):
    poses = track(islice(Video(videos / "intel_one_by_one.mp4"), 300))
    for start, end, present in ((0, 5, False), (8, 18, True), (20, 22, False), (25, 30, True)):
        assert {pose.tracked for pose in poses if start <= pose.t < end} == {present}


@pytest.mark.parametrize("away_s", [0.5, 2.0])
def test_a_returning_person_is_picked_up_within_three_tenths_of_a_second(woman, away_s):
    empty, gap = np.full_like(woman, 180), round(30 * away_s)
    here, there = np.hstack([woman, empty]), np.hstack([empty, woman])
    tracked = [pose.tracked for pose in track(at_30_hz([here] * 5 + [np.hstack([empty] * 2)] * gap + [there] * 12))]
    assert not any(tracked[5 : 5 + gap])
    assert all(tracked[:5] + tracked[5 + gap + 9 :])


def test_a_passer_by_who_walks_in_front_does_not_steal_the_track(woman, man):
    frames = []
    for x in [None] * 5 + list(range(0, 900, 15)):
        frames.append(cv2.copyMakeBorder(woman, 0, 0, 400, 420, cv2.BORDER_REPLICATE))
        if x is not None:
            frames[-1][:, x : x + man.shape[1]] = man
    poses = track(at_30_hz(frames))
    assert poses[-1].tracked
    assert poses[-1].keypoints[HIPS, 0] == pytest.approx(poses[0].keypoints[HIPS, 0], abs=10)


def test_a_bystander_who_overlaps_the_person_does_not_take_the_track_away(videos):
    poses = [pose for pose in track(Video(videos / "balance_two_people.mp4")) if pose.tracked]
    assert len(poses) > 90
    lower_ankle = [pose.keypoints[sided("ankle"), 1].max() for pose in poses[-10:]]
    assert np.median(lower_ankle) > 1050  # hers are above row 1000


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_picture_on_its_side_or_upside_down_gives_an_upright_body(woman, turns):
    poses = track(at_30_hz([np.ascontiguousarray(np.rot90(woman, turns))] * 30))
    assert poses[-1].tracked
    assert lean_degrees(poses[-1].positions()) < 10


def test_a_turn_from_portrait_to_landscape_keeps_the_person_in_place(woman):
    poses = track(at_30_hz([woman] * 10 + [cv2.copyMakeBorder(woman, 0, 0, 390, 390, cv2.BORDER_REPLICATE)] * 10))
    assert all(pose.tracked for pose in poses)
    assert np.abs(poses[-1].root - poses[9].root).max() < 0.1


def test_sitting_down_bends_the_knees_with_the_feet_on_the_floor(videos):
    poses = track(Video(videos / "bodypose3d_sit_stand.mp4"))
    seated, standing = ([pose for pose in poses if start < pose.t < end] for start, end in ((2.6, 4), (5.8, 6.1)))
    assert knee_degrees([pose.rotations for pose in seated]).mean() > 70
    assert knee_degrees([pose.rotations for pose in standing]).mean() < 25
    assert np.abs(positions(seated)[:, skeleton.pair("Foot"), 1].min(1) - skeleton.ANKLE_HEIGHT).max() < 0.04


def test_legs_out_of_view_stand_calmly(videos):
    poses = track(Video(videos / "intel_upper_body_walk.mkv"))
    assert knee_degrees([pose.rotations for pose in poses]).max() < 40
    assert np.ptp(positions(poses)[:, skeleton.pair("Foot")], axis=0).max() < 0.3


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 2)])
def test_a_sliver_of_a_picture_is_nobody(detector, size):
    assert not any(pose.tracked for pose in track(at_30_hz([np.full((*size, 3), 99, np.uint8)] * 20)))


def test_a_picture_of_the_wrong_kind_is_named():
    with pytest.raises(InputError, match=r"uint8 array of shape \(height, width, 3\), not float64"):
        Tracker().track_image(np.zeros((4, 4, 3)), 0)


def slid(image, pixels):
    return cv2.warpAffine(
        image, np.array([[1.0, 0, pixels], [0, 1, 0]]), image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    )


def test_flow_carries_points_with_slow_movement_and_gives_way_to_anything_else(detector, woman):
    landmarks = RegionTracker(detector).step(woman, 1 / 30)
    moved = optical_flow.propagate(landmarks, slid(woman, 3)).points - landmarks.points
    assert np.abs(np.median(moved, 0) - (3, 0, 0, 0)).max() < 0.3
    assert optical_flow.propagate(landmarks, slid(woman, 25)) is None
    assert optical_flow.propagate(landmarks, np.full_like(woman, 120)) is None


def test_the_strip_gives_the_squares_points(detector, woman):
    crop = RegionTracker(detector).step(woman, 1 / 30).next_crop
    square, strip = (detector.read(woman, crop, half_width) for half_width in (0.5, 0.3))
    assert strip.grey.shape[1] < square.grey.shape[1]
    assert np.linalg.norm(strip.points[11:29, :2] - square.points[11:29, :2], axis=1).mean() < 0.01 * crop.side


def test_a_picture_that_shrinks_mid_stream_keeps_the_person_where_they_are(woman):
    joints = positions(
        track(at_30_hz([woman] * 15 + [cv2.resize(woman, (216, 384), interpolation=cv2.INTER_AREA)] * 10))
    )
    assert np.linalg.norm(joints[15:] - joints[14], axis=-1).mean() < 0.05


def test_a_large_jpeg_is_decoded_smaller_and_gives_the_same_points(woman):
    data = cv2.imencode(".jpg", cv2.resize(woman, (1440, 2560)))[1].tobytes()
    decoder, observer, factors, points = Decoder(), ImageObserver(default_detector(), None), [], []
    for frame in range(4):
        picture, shrunk = decoder.decode(data, observer.spare_detail)
        factors.append(shrunk)
        points.append(observer.observe(picture, frame / 10, None, shrunk).points[0, 5:17, :2])
    assert factors[0] == 1 < factors[-1]
    assert np.abs(points[-1] - points[0]).mean() < 0.01
