"""A command replaces nothing but an earlier output of the same kind, and leaves no half of a file."""

import json

import numpy as np
import pytest

from helpers.scenes import DEMO, track_demo
from helpers.server import posewire
from helpers.video_files import encode
from posewire import InputError
from posewire.commands.track import track
from posewire.files.motion import Motion
from posewire.files.preview import write_preview
from posewire.files.video import Video
from posewire.files.writers import write_motion
from posewire_models.whole_files import replacing
from posewire_protocol import bvh

BLANK = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def poses():
    return track_demo(frames=DEMO["keypoints"][:4])


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "dance.json").write_text(json.dumps(DEMO | {"keypoints": DEMO["keypoints"][:4]}))
    return tmp_path / "dance.json"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_preview_does_not_replace_footage(clip, tmp_path):
    footage = encode(tmp_path / "dance.mp4", [BLANK] * 3)
    before = contents(tmp_path)
    result = posewire("track", clip, "-o", tmp_path / "dance.bvh", "--preview", footage)
    assert result.returncode == 1
    assert "dance.mp4 exists and is not a preview that Posewire wrote" in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["a.mp4", "a.WEBM"])
def test_an_earlier_preview_is_replaced_whole_or_not_at_all(poses, tmp_path, name):
    def interrupted():
        yield from [BLANK] * 2
        raise KeyboardInterrupt

    write_preview(tmp_path / name, [BLANK] * 2, poses[:2])
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write_preview(tmp_path / name, interrupted(), poses)
    assert contents(tmp_path) == before
    write_preview(tmp_path / name, [BLANK] * 4, poses)
    assert [t for t, _ in Video(tmp_path / name)] == pytest.approx([pose.t for pose in poses], abs=1e-3)


def test_a_bvh_file_is_replaced_only_if_it_is_ours(poses, tmp_path):
    path = tmp_path / "a.bvh"
    write_motion(path, Motion.from_poses(poses[:2]))
    write_motion(path, Motion.from_poses(poses))
    assert len(bvh.read(path).rotations) == 4

    theirs = path.read_text().replace("Hips", "pelvis")
    path.write_text(theirs)
    with pytest.raises(InputError, match="will not be replaced"):
        write_motion(path, Motion.from_poses(poses))
    assert path.read_text() == theirs


@pytest.mark.parametrize(("count", "cause"), [(1, r"does not write \.fbx files"), (2, "must name a folder")])
def test_a_format_that_we_do_not_write_is_refused(clip, tmp_path, count, cause):
    with pytest.raises(InputError, match=cause):
        track([clip, tmp_path / "other.json"][:count], str(tmp_path / "x.fbx"))
    assert list(tmp_path.iterdir()) == [clip]


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with replacing(tmp_path / "a.txt") as unfinished:
            unfinished.write_text("ha")
            raise OSError("the disk is full")

    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"):
        write_half()
    assert contents(tmp_path) == {"a.txt": b"old"}
