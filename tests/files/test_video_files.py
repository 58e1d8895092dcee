"""A video's frames are those that a player shows, and a file that is not whole says so."""

import re
from itertools import islice

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers.server import posewire
from helpers.video_files import FPS, cut_off, encode, encode_in_parts
from posewire import InputError
from posewire.commands import stream
from posewire.files.video import Video
from posewire_protocol import bvh

NOISE = list(np.random.default_rng(0).integers(0, 256, (60, 48, 64, 3), np.uint8))


def disc(width, height):
    """A white disc 40 pixels across, in the top left corner."""
    return cv2.circle(np.zeros((height, width, 3), np.uint8), (24, 24), 20, (255, 255, 255), -1)


def disc_box(image):
    return cv2.boundingRect((image[..., 1] > 128).astype(np.uint8))


@pytest.mark.parametrize(("stored_width", "pixel_aspect"), [(64, "3/2"), (128, "3/4")])
@pytest.mark.parametrize("quarter_turns", [0, 1, -1])
def test_pixels_are_made_square_and_then_the_picture_upright(tmp_path, stored_width, pixel_aspect, quarter_turns):
    stored = cv2.resize(disc(96, 64), (stored_width, 64))
    path = encode(tmp_path / "a.mp4", [stored], pixel_aspect=pixel_aspect, rotation=90 * quarter_turns)
    [(_, image)] = Video(path)
    expected = np.rot90(disc(96, 64), quarter_turns)
    assert image.shape == expected.shape
    assert_allclose(disc_box(image), disc_box(expected), atol=1)


def test_wide_pixels_give_the_picture_that_square_ones_do(data):
    wide, square = (next(iter(Video(data / f"faults/{name}_pixels.mp4")))[1] for name in ("wide", "square"))
    assert wide.shape == square.shape
    assert cv2.absdiff(wide, square).mean() < 4


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx"), ("a.webm", "libvpx-vp9"), ("a.ts", "h264")])
def test_a_change_of_orientation_is_not_squeezed(tmp_path, name, codec):
    video = Video(encode_in_parts(tmp_path / name, [[disc(64, 96)] * 3, [disc(96, 64)] * 3], codec))
    times, images = zip(*video, strict=True)
    assert [image.shape[:2] for image in images] == [(96, 64)] * 3 + [(64, 96)] * 3
    assert_allclose([disc_box(image) for image in images], [disc_box(disc(64, 64))] * 6, atol=1)
    assert_allclose(times, np.arange(6) / FPS, atol=1e-3)
    assert video.damage is None


def test_track_keeps_a_person_upright_and_in_place_through_a_change_of_orientation(videos, tmp_path):
    portrait = cv2.resize(next(iter(Video(videos / "tfjs_squats.mp4")))[1], (216, 384), interpolation=cv2.INTER_AREA)
    portrait = cv2.copyMakeBorder(portrait, 128, 128, 84, 84, cv2.BORDER_REPLICATE)
    landscape = cv2.copyMakeBorder(portrait[128:-128], 0, 0, 128, 128, cv2.BORDER_REPLICATE)
    path = encode_in_parts(tmp_path / "a.ts", [[portrait] * 12, [landscape] * 12])
    assert posewire("track", path, "-o", tmp_path, "--preview", tmp_path / "preview.mp4").returncode == 0
    joints = bvh.read(tmp_path / "a.bvh").world()[1]
    assert np.linalg.norm(joints[-1] - joints[11], axis=1).mean() < 5

    panels = [image[:, :480] for _, image in Video(tmp_path / "preview.mp4")]
    assert_allclose(cv2.boundingRect((panels[0].max(2) > 30).astype(np.uint8))[2:], (288, 480), atol=4)
    assert_allclose(cv2.boundingRect((panels[-1].max(2) > 30).astype(np.uint8))[2:], (480, 288), atol=4)


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.avi"])
@pytest.mark.parametrize("fraction", [0.1, 0.5])
def test_a_file_that_is_cut_off_gives_what_it_has_and_says_so(tmp_path, name, fraction):
    video = Video(cut_off(encode(tmp_path / name, NOISE), fraction))
    assert len(list(video)) == pytest.approx(60 * (1 - fraction), abs=3)
    assert re.fullmatch(r"it is cut off: it ends at .* s of 2.0 s", video.damage)


def test_an_mp4_that_lacks_only_its_last_bytes_says_so(tmp_path):
    video = Video(cut_off(encode(tmp_path / "a.mp4", NOISE), 0.005))
    assert len(list(video)) >= 59
    assert "damaged or cut off" in video.damage


def test_frames_after_damage_in_the_middle_are_still_read(tmp_path):
    content = bytearray(encode(tmp_path / "a.mp4", NOISE, "mpeg4").read_bytes())
    middle = len(content) // 2
    content[middle : middle + 5000] = bytes(5000)
    (tmp_path / "a.mp4").write_bytes(content)
    video = Video(tmp_path / "a.mp4")
    assert list(video)[-1][0] == pytest.approx(59 / FPS)
    assert "damaged" in video.damage


@pytest.mark.parametrize("name", ["a.mov", "a.mkv", "a.avi"])
def test_sound_that_outlasts_the_pictures_is_no_damage(tmp_path, name):
    video = Video(encode(tmp_path / name, NOISE[:10], sound_s=2))
    assert len(list(video)) == 10
    assert video.damage is None


def test_a_file_that_was_trimmed_by_an_edit_list_is_no_damage(data):
    video = Video(data / "video_truth/opencap_walk_ts.mp4")
    assert sum(1 for _ in video) == 89
    assert video.damage is None


def test_stream_says_that_a_file_is_cut_off(server, room, detector, tmp_path):
    path = cut_off(encode(tmp_path / "a.mkv", NOISE[:20]), 0.5)
    result = posewire("stream", path, "--url", server.url, "--room", room)
    assert "a.mkv: it is cut off" in result.stderr
    assert f"Sent {len(list(Video(path)))} frames" in result.stderr


def test_stream_sends_each_picture_in_its_own_shape(tmp_path):
    video = Video(encode_in_parts(tmp_path / "a.mkv", [[disc(720, 1600)], [disc(640, 288)]]))
    sent = [(t, stream._jpeg(image)) for t, image in islice(stream._video_frames(video, loop=True), 3)]
    shapes = [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[:2] for _, jpeg in sent]
    assert shapes == [(1280, 576), (288, 640), (1280, 576)]
    assert_allclose([t for t, _ in sent], np.arange(3) / FPS, atol=1e-3)


def test_what_is_no_video_is_named(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Video(tmp_path / "a.mp4")
    (tmp_path / "a.mp4").write_text("words")
    with pytest.raises(InputError, match="not a video"):
        Video(tmp_path / "a.mp4")
