"""Finding and keeping a person, in scenes made from real video."""

from itertools import islice

import cv2
import numpy as np
import pytest

from posewire.files.video import Video
from posewire_models.detector.default import default_detector
from posewire_models.detector.keypoints import FACE, FEET, KNEES, NAMES, SHOULDERS, TRUNK


def picture(video, index, size):
    return cv2.resize(next(islice(Video(video), index, None))[1], size, interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def woman(videos):
    """She stands, with her hips at row 292, her knees at 389 and her ankles at 477."""
    return picture(videos / "tfjs_squats.mp4", 0, (360, 640))


def detect(images, detector=None):
    detector = detector or default_detector()
    return [detector.detect(np.ascontiguousarray(image), 1 / 30) for image in images]


def test_nobody_is_missed_at_a_cut_and_the_cut_is_counted(videos, data):
    detector = default_detector()
    shots = []
    for t, image in Video(data / "faults" / "cut.mp4"):
        assert detector.detect(image, 1 / 30) is not None
        shots.append((detector.shot, t > 1.99))
    assert set(shots) == {(0, False), (1, True)}


def test_a_bump_with_a_change_of_light_is_no_cut_and_drops_nobody(woman):
    before = cv2.copyMakeBorder(woman, 0, 0, 300, 300, cv2.BORDER_CONSTANT)
    after = np.roll(before // 3, 100, axis=1)
    detector = default_detector()
    found = detect([before] * 3 + [after] * 5, detector)
    assert all(points is not None for points in found)
    assert (found[-1] - found[0])[TRUNK, 0].mean() == pytest.approx(100, abs=5)
    assert detector.shot == 0


def in_view(points, image):
    """The names of the points that tracking will use."""
    is_inside = ((points[:, :2] >= 0) & (points[:, :2] < image.shape[1::-1])).all(1)
    return set(np.array(NAMES)[is_inside & (points[:, 2] > 0)])


@pytest.mark.parametrize(("video", "frames"), [("tfjs_desk_face.mp4", 150), ("mediapipe_desk_hand.mp4", 25)])
def test_at_a_desk_the_head_and_shoulders_are_found_and_nothing_else(videos, video, frames):
    images = [image for _, image in islice(Video(videos / video), 0, frames, 3)]
    found = [in_view(points, images[0]) for points in detect(images)]
    assert set.intersection(*found) >= {NAMES[row] for row in FACE}
    assert set.union(*found) == {NAMES[row] for row in FACE + SHOULDERS}


def test_a_hand_that_is_raised_at_a_desk_counts(videos):
    image = picture(videos / "mediapipe_desk_hand.mp4", 43, (640, 360))
    assert "right_wrist" in in_view(detect([image] * 3)[-1], image)


def test_a_lone_hand_is_nobody(videos):
    images = [image for _, image in islice(Video(videos / "tfjs_hand_only.mp4"), 0, None, 3)]
    assert all(points is None for points in detect(images))


LEGS = {NAMES[row] for row in KNEES + FEET}


def behind_a_table(image, row):
    hidden = image.copy()
    hidden[row:] = (60, 90, 140)
    return hidden


@pytest.mark.parametrize(("row", "legs"), [(640, KNEES + FEET), (450, KNEES), (330, [])])
@pytest.mark.parametrize("hide", [behind_a_table, lambda image, row: image[:row]])
def test_only_the_parts_of_the_legs_above_a_table_or_the_pictures_edge_count(woman, hide, row, legs):
    image = hide(woman, row)
    seen = in_view(detect([image] * 10)[-1], image)
    assert seen & LEGS == {NAMES[row] for row in legs}
    assert seen >= {NAMES[row] for row in TRUNK}


def test_feet_count_again_within_a_third_of_a_second_of_coming_into_view(woman):
    found = detect([behind_a_table(woman, 420)] * 10 + [woman] * 10)
    assert not found[9][FEET, 2].any()
    assert found[-1][FEET, 2].min() > 0.5


@pytest.mark.parametrize("video", ["tfjs_squats.mp4", "balance_two_people.mp4"])
def test_no_point_of_a_body_in_plain_view_is_missing(videos, video):
    for points in detect(image for _, image in islice(Video(videos / video), 50)):
        assert points[:, 2].all()


@pytest.mark.parametrize("left", [0, 600])
def test_a_body_with_its_head_out_of_view_is_picked_up_and_given_no_head(woman, left):
    chest = 205
    image = cv2.copyMakeBorder(woman[chest:540, 40:230], 0, 0, left, 600 - left, cv2.BORDER_REPLICATE)
    found = detect([image] * 30)
    assert all(points is not None for points in found[15:])
    seen = in_view(found[-1], image)
    assert seen >= LEGS
    assert not seen & {NAMES[row] for row in FACE + SHOULDERS}
    whole = detect([woman])[0][:, :2] + (left - 40, -chest)
    for pair in (KNEES, FEET[:2]):  # by their middles, since with no face the sides may be swapped
        assert found[-1][pair, :2].mean(0) == pytest.approx(whole[pair].mean(0), abs=10)


def test_a_head_that_nearly_touches_the_pictures_top_counts(woman):
    assert detect([woman[80:]] * 5)[-1][:, 2].all()


def test_the_legs_of_a_table_are_nobody(videos):
    table = picture(videos / "intel_one_by_one.mp4", 0, (640, 360))[110:]
    assert all(points is None for points in detect([table] * 30))
