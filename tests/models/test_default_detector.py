"""The default detector, as tracking uses it."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from posewire import SetupError
from posewire.files.video import Video
from posewire_models.detector.default import default_detector, load_networks
from posewire_models.detector.settings import DetectorSettings
from posewire_protocol.layouts import LAYOUTS

NO_SHORTCUTS = DetectorSettings(optical_flow=False, narrow_crop=False, eight_bits=False)


def test_the_networks_are_loaded_only_at_the_first_picture(tmp_path):
    detector = default_detector(DetectorSettings(folder=tmp_path))
    assert (detector.layout, detector.has_depth, detector.spare_detail) == ("blazepose33", True, 1)
    with pytest.raises(SetupError, match="must hold"):
        detector.detect(np.zeros((8, 8, 3), np.uint8), 1 / 30)


def test_it_gives_a_row_for_each_keypoint_or_none_for_nobody(videos):
    _, image = next(iter(Video(videos / "tfjs_squats.mp4")))
    detector = default_detector()
    assert detector.detect(np.zeros_like(image), 1) is None
    assert detector.detect(image, 1).shape == (len(LAYOUTS[detector.layout]), 4)


@pytest.mark.parametrize("shortcut", ["optical_flow", "narrow_crop", "eight_bits"])
def test_each_shortcut_is_a_setting_that_moves_the_keypoints_a_little(videos, shortcut):
    if shortcut == "eight_bits" and "8 bits" not in load_networks(DetectorSettings()):
        pytest.skip("this processor's 8-bit products overflow")
    images = [image for _, image in islice(Video(videos / "tfjs_squats.mp4"), 1)] * 2
    images.append(np.roll(images[0], 2, axis=1))

    def pixels(settings):
        detector = default_detector(settings)
        return np.array([detector.detect(image, 1 / 30)[:, :2] for image in images])

    moved = np.abs(pixels(replace(NO_SHORTCUTS, **{shortcut: True})) - pixels(NO_SHORTCUTS)).mean()
    assert 0 < moved < 5
