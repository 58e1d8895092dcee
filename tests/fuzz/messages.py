"""Any bytes are a message that can be used and sent on, or a ProtocolError."""

from contextlib import suppress

import fuzzing
import msgpack

with fuzzing.instrumented():
    from posewire_protocol import messages
    from posewire_protocol.errors import ProtocolError

ROW = [0, 1.6, 0, 0, 0, 0, 1]
POSE = {"seq": 1, "t": 0.5, "tracked": True, "root": [0, 1, 0], "rotations": bytes(22 * 12), "latency_ms": 1.0}
SEEDS = [
    {"type": "hello", "version": 1, "layout": "coco17", "width": 640, "height": 480, "focal_px": 500.0},
    {"type": "image", "seq": 1, "t": 0.5, "data": b"jpeg", "gravity": [0, 1, 0]},
    {"type": "keypoints", "seq": 1, "t": 0.5, "points": [[1.0, 2.0, 0.5]] * 2},
    {"type": "keypoints", "seq": 1, "t": 0.5, "points": bytes(24)},
    {"type": "hello", "version": 1, "camera": "Hall", "resume": True, "session": "a", "rig": "b"},
    {"type": "follow", "x": 0.5, "y": 0.5},
    {"type": "devices", "t": 0.5, "head": ROW, "left": ROW, "space": 0},
    {"type": "skeleton", "names": ["a"], "parents": [-1], "offsets": [[0, 0, 0]], "end_sites": {}, "hierarchy": ""},
    {"type": "pose", "at": 0.5, "seen": True, "fused": False} | POSE,
    {"type": "status", "room": "a", "demo": False, "camera": True, "downloading": False, "headset": "none"},
    {"type": "error", "code": "a", "message": "b"},
]


def decode(data):
    try:
        message = messages.decode(data)
    except ProtocolError:
        return
    messages.decode(messages.encode(message))
    if isinstance(message, messages.Keypoints | messages.Pose):
        with suppress(ProtocolError):
            message.array()


def restructure(data, rng):
    try:
        return msgpack.packb(fuzzing.damaged(msgpack.unpackb(data), rng, [bytes(rng.randrange(400))]))
    except (TypeError, msgpack.UnpackException):
        return data


fuzzing.run(decode, map(msgpack.packb, SEEDS), restructure)
