import tracemalloc
from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posewire_protocol import messages, typescript
from posewire_protocol.errors import ProtocolError

values = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers(-(2**63), 2**63)
    | st.text(max_size=5)
    | st.binary(max_size=12),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=8,
)
fields = st.sampled_from(["seq", "t", "data", "points", "gravity", "version", "layout", "width", "head"])


@given(st.sampled_from(messages.TYPES) | values, st.dictionaries(fields, values))
def test_any_map_is_refused_or_survives_a_round_trip(kind, content):
    with suppress(ProtocolError):
        packed = messages.encode(messages.decode(msgpack.packb({"type": kind} | content)))
        assert messages.encode(messages.decode(packed)) == packed


@given(st.binary(max_size=12))
def test_junk_is_refused(data):
    with pytest.raises(ProtocolError):
        messages.decode(data)


def test_points_may_be_rows_or_bytes_and_unknown_fields_are_ignored():
    rows = np.arange(6, dtype="<f4").reshape(2, 3)
    for points in (rows.tolist(), rows.tobytes()):
        message = messages.decode(msgpack.packb({"type": "keypoints", "seq": 1, "t": 0, "points": points, "new": 1}))
        assert message.array().tolist() == rows.tolist()


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        ({"type": "hello", "version": 2}, "bad_version", "version 1"),
        ({"type": "hello"}, "bad_message", "version: Field required"),
        ({"type": "hello", "version": 1, "layout": "coco17"}, "bad_message", "width and height"),
        ({"type": "image", "seq": 0, "t": float("nan"), "data": b""}, "bad_message", "t: .*finite"),
        ({"type": "image", "seq": 0, "t": 0, "data": "secret"}, "bad_message", "data: .*bytes"),
        ({"type": "keypoints", "seq": 0, "t": 0, "points": b"secret"}, "bad_message", "whole rows"),
        ({"type": "keypoints", "seq": 0, "t": 0, "points": [[0, 0, 0]] * 2000}, "bad_message", "longer than 1024"),
    ],
)
def test_errors_name_the_field_and_never_quote_a_frame(content, code, cause):
    with pytest.raises(ProtocolError, match=cause) as caught:
        messages.decode(msgpack.packb(content))
    assert caught.value.code == code
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        {"type": "hello", "version": 1, "extra": [[[[]] * 1000] * 1000] * 15},
        {"type": "hello", "version": 1} | {str(field): [{}] * 1000 for field in range(1000)},
        {"type": "hello", "version": 1, "extra": [[msgpack.Timestamp(0)] * 1000] * 1000},
        [[[[]] * 1000] * 1000],
    ],
    ids=["one field", "many fields", "extension types", "not a map"],
)
def test_many_small_lists_are_refused_before_they_are_made(content):
    data = msgpack.packb(content)
    tracemalloc.start()
    try:
        with pytest.raises(ProtocolError, match=r"too costly|one msgpack map"):
            messages.decode(data)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 3 * len(data)  # as objects, they take 60 times their size or more


def test_a_picture_may_fill_a_message_and_still_have_other_fields():
    picture = bytes(messages.MAX_MESSAGE_BYTES - 20_000)
    content = {"type": "image", "seq": 0, "t": 0, "data": picture, "gravity": [0, 1, 0], "extra": [[0.5]] * 1024}
    assert messages.decode(msgpack.packb(content)).data == picture
    with pytest.raises(ProtocolError, match="could not be unpacked"):
        messages.decode(msgpack.packb(content)[:-1])


def test_a_pose_may_have_any_number_of_joints():
    fields = {"seq": 0, "t": 0, "tracked": True, "root": (0, 1, 0), "latency_ms": 1, "at": 0, "seen": 1, "fused": 0}
    pose = messages.Pose(rotations=np.zeros((52, 4), "<f4").tobytes(), **fields)
    assert pose.array(52).shape == (52, 4)
    with pytest.raises(ProtocolError, match="not of 22 joints"):
        pose.array()


def test_the_pages_types_are_up_to_date():
    assert (Path(__file__).parents[2] / "clients/web/src/messages.ts").read_text() == typescript.source()
