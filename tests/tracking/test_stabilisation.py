"""A camera that turns, shakes or is bumped must not move the person, and a still one must change nothing."""

import cv2
import numpy as np
import pytest

from helpers import filmed_room as room
from helpers.filmed_room import EYE, FOCAL_PX, SIZE, ToldDetector, facing
from helpers.scenes import perform, positions, squats
from posewire import Tracker
from posewire.tracking import stabilisation
from posewire.tracking.image_observer import ImageObserver
from posewire.tracking.observation import Observations, observe

STANDING = perform(np.zeros(1))
LEVEL = facing()
KEYPOINTS = room.keypoints(STANDING, 0, LEVEL)
STILL_POINTS = observe(0, SIZE, "coco17", KEYPOINTS[None]).points[0]


class Filming:
    """Shows an observer one picture after another."""

    def __init__(self, focal_px=FOCAL_PX):
        self.detector = ToldDetector()
        self.observer = ImageObserver(self.detector, focal_px)
        self.frames = 0

    def show(self, image, keypoints=KEYPOINTS, **options):
        self.detector.keypoints = keypoints
        self.frames += 1
        return self.observer.observe(image, self.frames / 30, **options)

    def film(self, rotation, eye=EYE, size=SIZE, **options):
        keypoints = room.keypoints(STANDING, 0, rotation, eye, size)
        return self.show(room.picture(rotation, eye, size), keypoints, **options)


def swaying(frames):
    angles = np.sin(np.outer(np.arange(frames), (0.11, 0.17, 0.23))) * (5, 2, 3)
    return [facing(*row) for row in angles]


def off_px(observation):
    """How far the standing person's points are from where a still camera sees them."""
    return FOCAL_PX * np.abs(observation.points[..., :2] - STILL_POINTS[:, :2]).max()


def turn_error_deg(observation, rotation):
    return np.degrees(stabilisation.angle_between(observation.steady_from_camera[0].astype(float), rotation))


def test_a_swaying_camera_gives_the_poses_of_a_still_one_and_the_pixels_of_its_own_pictures():
    scene = squats(np.arange(60) / 30)
    detector = ToldDetector()
    tracker = Tracker(detector=detector, focal_px=FOCAL_PX)
    still_tracker = Tracker(focal_px=FOCAL_PX)
    poses = []
    still_poses = []
    for frame, (t, rotation) in enumerate(zip(scene.times, swaying(60), strict=True)):
        detector.keypoints = room.keypoints(scene, frame, rotation)
        poses.append(tracker.track_image(room.picture(rotation), t))
        still_rows = room.keypoints(scene, frame, LEVEL)
        still_poses.append(still_tracker.track_keypoints(still_rows, t, layout="coco17", size=SIZE))
        assert poses[-1].keypoints[:17] == pytest.approx(detector.keypoints, abs=0.01)
    assert np.abs(positions(poses) - positions(still_poses)).max() < 0.01  # it would be 0.3 m


def test_measured_up_is_turned_back_with_the_points():
    filming = Filming()
    for rotation in swaying(12):
        observation = filming.film(rotation, gravity=room.gravity(rotation))
        assert observation.up[0] == pytest.approx((0, 1, 0), abs=0.003)
    assert not observation.points[0, 17:].any()  # missing points stay missing


@pytest.mark.parametrize("bump_deg", [(0.5, 0, 0), (3, -2, 2), (-12, 4, 5)])
def test_a_bump_leaves_the_person_in_place_and_the_camera_at_rest(bump_deg):
    filming = Filming()
    filming.film(LEVEL)
    bumped = facing(*bump_deg)
    image = room.picture(bumped)
    observations = [filming.show(image, room.keypoints(STANDING, 0, bumped)) for _ in range(20)]
    assert max(map(off_px, observations)) < 0.5
    assert {observation.camera.item() for observation in observations} == {0}


def test_a_bump_is_measured_across_blurred_pictures_without_the_person():
    filming = Filming()
    filming.film(LEVEL)
    for _ in range(3):
        filming.show(cv2.blur(room.picture(facing(2)), (90, 90)), None)
    assert off_px(filming.film(facing(4, 1))) < 0.5


def test_most_of_a_hands_shift_is_cancelled_too():
    filming = Filming()
    for frame, rotation in enumerate(swaying(20)):
        observation = filming.film(rotation, EYE + np.array([0.05 * frame / 19, 0, 0]))
    assert off_px(observation) < 0.4 * FOCAL_PX * 0.05 / EYE[2]


def test_a_guessed_focal_length_still_takes_out_most_of_the_sway():
    filming = Filming(0.7 * FOCAL_PX)
    observations = Observations.concatenate([filming.film(rotation) for rotation in swaying(30)])
    assert 0.7 * FOCAL_PX * np.abs(observations.points - observations.points[0])[..., :2].max() < 5  # of 45


def test_a_long_pan_is_followed_until_the_picture_would_leave_the_steady_frame():
    filming = Filming()
    filming.film(LEVEL)
    for yaw_deg in range(2, 100, 2):
        observation = filming.show(room.picture(facing(yaw_deg)))
        assert turn_error_deg(observation, facing(min(yaw_deg, 48))) < 0.3
    assert observation.in_pixels(observation.points)[0, :17] == pytest.approx(KEYPOINTS, abs=0.01)
    assert turn_error_deg(filming.show(room.picture(facing(96))), facing(46)) < 0.3


def test_pictures_may_change_size_or_be_decoded_smaller():
    filming = Filming()
    for frame, rotation in enumerate(swaying(16)):
        size, reduction = [(SIZE, 1), ((320, 180), 2), ((1280, 720), 1), ((320, 180), 4)][frame % 4]
        assert off_px(filming.film(rotation, size=size, reduction=reduction)) < 0.7


def test_a_cut_or_a_phone_turned_upright_starts_a_new_steady_frame():
    filming = Filming()
    filming.film(LEVEL)
    assert filming.film(facing(2)).is_stabilised
    filming.detector.shot += 1
    assert not filming.film(facing(4)).is_stabilised
    assert filming.film(facing(6)).is_stabilised
    assert not filming.show(np.rot90(room.picture(facing(6))).copy(), KEYPOINTS[:, (1, 0, 2)]).is_stabilised


def test_a_phone_that_is_put_down_at_another_tilt_becomes_another_camera():
    filming = Filming()
    for roll_deg in range(0, 25, 2):
        assert filming.film(facing(roll_deg=roll_deg)).camera == 0
    image = room.picture(facing(roll_deg=24))
    observations = Observations.concatenate([filming.show(image) for _ in range(30)])
    assert len(set(observations.camera)) == 2
    assert np.array_equal(observations.is_stabilised, observations.camera == 0)


def with_television(image, frame):
    image[20:250, 10:270] = 0
    image[28:242, 18:262] = room.pattern(1)[:214, 2 * frame : 2 * frame + 244, None]
    return image


def with_bystander(image, frame):
    image[40:, 4 * frame : 4 * frame + 110] = room.pattern(1)[:320, :110, None]
    return image


def with_changing_light(image, frame):
    return cv2.convertScaleAbs(image, alpha=1 - frame / 60)


@pytest.mark.parametrize("is_wall_plain", [False, True])
@pytest.mark.parametrize("change", [with_television, with_bystander, with_changing_light])
def test_a_still_camera_gives_exactly_the_detectors_points(change, is_wall_plain):
    wall = np.full((*SIZE[::-1], 3), 170, np.uint8) if is_wall_plain else room.picture(LEVEL)
    noises = np.random.default_rng(0).integers(0, 6, (2, *wall.shape), np.uint8)
    filming = Filming()
    for frame in range(30):
        observation = filming.show(change(wall + noises[frame % 2], frame))
        assert not observation.is_stabilised
        assert np.array_equal(observation.points[0], STILL_POINTS)


def test_a_patterned_shirt_at_a_desk_is_not_taken_for_the_room():
    face_and_shoulders = [(320, 70), (335, 55), (305, 55), (350, 60), (290, 60), (430, 150), (210, 150)]
    filming = Filming()
    for left in range(0, 100, 20):
        image = np.full((*SIZE[::-1], 3), 170, np.uint8)
        image[140:, 140 + left : 500 + left] = room.pattern(1)[:220, :360, None]
        keypoints = np.zeros((17, 3))
        keypoints[:7] = [(x + left, y, 1) for x, y in face_and_shoulders]
        observation = filming.show(image, keypoints)
        assert observation.found
        assert not observation.is_stabilised


def test_a_still_camera_is_measured_only_once(monkeypatch):
    backgrounds = []
    background = stabilisation.Background
    monkeypatch.setattr(stabilisation, "Background", lambda *given: backgrounds.append(1) or background(*given))
    wall = room.picture(LEVEL)
    filming = Filming()
    for frame in range(30):
        filming.show(with_bystander(wall.copy(), frame))
    assert len(backgrounds) == 1


@pytest.mark.parametrize("size", [(700, 1), (9, 16), (40, 3000)])
def test_any_picture_and_any_keypoints_are_borne(size):
    rng = np.random.default_rng(0)
    keypoints = np.column_stack([rng.uniform(-0.5, 1.5, (17, 2)) * size, np.ones(17)])
    keypoints[:3, 0] = (np.nan, 1e8, -1e8)
    filming = Filming()
    for _ in range(3):
        observation = filming.show(rng.integers(0, 256, (*size[::-1], 3), np.uint8), keypoints)
        assert np.isfinite(observation.points).all()
        assert not observation.is_stabilised
