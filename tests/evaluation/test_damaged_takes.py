"""A file of one take that cannot be read costs only that take, and the answer says so."""

from itertools import islice

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers import h36m
from helpers.video_files import cut_off, encode, encode_in_parts
from posewire import InputError
from posewire.evaluation import dataset
from posewire.evaluation.readers import videos as video_reader
from posewire.files.video import Video

NOISE = list(np.random.default_rng(0).integers(0, 256, (10, 48, 64, 3), np.uint8))


def without_its_index(path):
    """As Human3.6M's corrupt video is: FFmpeg finds no `moov` atom in it."""
    path.write_bytes(encode(path, NOISE).read_bytes().replace(b"moov", b"junk"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (without_its_index, "not a video that can be opened"),
        (lambda path: cut_off(encode(path, NOISE), 0.5), "it is cut off"),
        (lambda path: path.write_bytes(b""), "the file is empty"),
    ],
    ids=["no index", "cut off", "empty"],
)
def test_a_corrupt_video_is_skipped_with_a_note(spoil, cause, takes, standard, score, detector, tmp_path):
    h36m.write_official(tmp_path, takes)
    h36m.write_cdf(tmp_path / "S11/MyPoseFeatures/D3_Positions/Eating.cdf", 1000 * h36m.all_32(takes[0].world[:10]))
    video = tmp_path / "S11/Videos/Eating.54138969.mp4"
    video.parent.mkdir()
    spoil(video)
    result = score([tmp_path])
    assert (result.frames, result.mpjpe_mm) == (standard.frames, pytest.approx(standard.mpjpe_mm, abs=0.3))
    assert f"S11 Eating (54138969) was skipped, because of Eating.54138969.mp4: {cause}" in " ".join(result.notes)
    with pytest.raises(InputError, match=f"Eating.54138969.mp4: {cause}"):
        score([video, tmp_path / "S11/MyPoseFeatures/D3_Positions/Eating.cdf"])


def test_a_cut_off_cdf_is_skipped_with_a_note(takes, standard, score, tmp_path):
    h36m.write_official(tmp_path, takes)
    cut_off(next(tmp_path.glob("S9/*/D2_Positions/Directions.54138969.cdf")), 0.5)
    result = score([tmp_path])
    assert (result.takes, result.frames) == (standard.takes - 1, standard.frames - 40)
    assert "S9 Directions (54138969) was skipped" in " ".join(result.notes)
    notes = []
    dataset.load([tmp_path], on_note=notes.append)
    assert "S9 Directions (54138969) was skipped" in " ".join(notes)


def test_a_video_that_changes_orientation_and_resolution_keeps_one_lens(videos, tmp_path):
    [(_, image)] = islice(Video(videos / "tfjs_squats.mp4"), 1)
    person = cv2.resize(image, (216, 384), interpolation=cv2.INTER_AREA)
    portrait = cv2.copyMakeBorder(person, 128, 128, 84, 84, cv2.BORDER_REPLICATE)
    landscape = cv2.resize(cv2.copyMakeBorder(person, 0, 0, 212, 212, cv2.BORDER_REPLICATE), None, fx=1.5, fy=1.5)
    [source] = dataset.on_disk([encode_in_parts(tmp_path / "a.mkv", [[portrait] * 6, [landscape] * 6])])
    take = video_reader.read(source, None).detect(lambda _: None)
    assert take.size == (640, 640)
    limbs = [11, 12, 23, 24, 25, 26, 27, 28]
    assert take.keypoints[[5, 11]][:, limbs, 2].min() > 0.5
    assert_allclose(take.keypoints[11, limbs, :2], take.keypoints[5, limbs, :2], atol=6)
