"""Finding and keeping a person, in scenes made from real video."""

from itertools import islice

import cv2
import numpy as np
import pytest

from posewire.files.video import Video
from posewire_models.detector.default import default_detector
from posewire_models.detector.keypoints import TRUNK


def picture(video, index, size):
    return cv2.resize(next(islice(Video(video), index, None))[1], size, interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def woman(videos):
    """She stands, with her hips at row 310, her knees at 410 and her ankles at 495."""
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
