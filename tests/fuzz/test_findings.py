"""Inputs that broke a reader, or would have run away with memory, when it was fuzzed."""

import json

import msgpack
import numpy as np
import pytest

from posewire.files.keypoints import read_keypoints
from posewire_protocol import bvh, messages
from posewire_protocol.errors import InputError, ProtocolError


def test_a_bvh_angle_too_large_to_square_is_refused():
    with pytest.raises(InputError, match="beyond"):
        bvh.parse("ROOT a { CHANNELS 1 Zrotation } MOTION Frames: 1 Frame Time: 0.1 1e308")


def test_a_bvh_file_cannot_multiply_its_frames_by_joints_that_never_move():
    hierarchy = "ROOT a { CHANNELS 1 Zrotation " + "JOINT b { } " * 1000 + "}"
    with pytest.raises(InputError, match="1001 joints, but only 1 channels"):
        bvh.parse(f"{hierarchy} MOTION Frames: 100000 Frame Time: 0.1" + " 0" * 100_000)


def test_an_array_header_cannot_ask_for_more_than_the_file_holds(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 17, 3)})
    with pytest.raises(InputError, match="not a NumPy array"):
        read_keypoints(tmp_path / "a.npy")


@pytest.mark.parametrize(("field", "last", "cause"), [("frame", 999_999, "not frames of one"), ("time", 1e9, "jump")])
def test_a_few_frames_cannot_stand_for_a_million(tmp_path, field, last, cause):
    moments = (0, 1, 2, 3, last) if field == "frame" else (0, 0.1, 0.2, 0.3, last)
    (tmp_path / "a.json").write_text(json.dumps([{field: at, "keypoints": [9] * 66} for at in moments]))
    with pytest.raises(InputError, match=cause):
        read_keypoints(tmp_path / "a.json")


def test_a_pose_with_too_few_rotations_is_refused():
    pose = {"type": "pose", "seq": 1, "t": 0, "tracked": True, "root": [0, 1, 0], "latency_ms": 1, "at": 0}
    pose |= {"seen": True, "fused": False}
    assert messages.decode(msgpack.packb(pose | {"rotations": bytes(22 * 16)})).array().shape == (22, 4)
    with pytest.raises(ProtocolError, match="rotations"):
        messages.decode(msgpack.packb(pose | {"rotations": bytes(7)}))
