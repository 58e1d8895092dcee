import socket as sockets

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from websockets.exceptions import ConnectionClosed

from helpers.scenes import DEMO, DEMO_HELLO, track_demo
from helpers.server import eventually
from posewire_protocol import bvh


def send_frame(camera, seq):
    camera.send(type="keypoints", seq=seq, t=seq / 30, points=DEMO["keypoints"][seq % len(DEMO["keypoints"])])


def rotations(pose):
    return np.frombuffer(pose["rotations"], "<f4").reshape(22, -1)


def test_viewers_get_the_trackers_poses_in_both_forms_with_the_skeleton_they_need(server, room):
    with (
        server.socket(room, "viewer") as plain,
        server.socket(room, "viewer", rotations="bvh") as euler,
        server.socket(room, "camera", **DEMO_HELLO) as camera,
    ):
        skeleton = plain.receive()
        assert euler.receive() == skeleton
        assert (
            bvh.parse(skeleton["hierarchy"] + "MOTION Frames: 1 Frame Time: 1" + " 0" * 69).names == skeleton["names"]
        )
        for seq, expected in enumerate(track_demo()[:40]):
            send_frame(camera, seq)
            answer = camera.receive()
            while (message := plain.receive())["type"] == "skeleton":
                skeleton = message
            assert message == answer
            assert (answer["seq"], answer["t"], answer["tracked"]) == (seq, seq / 30, True)
            assert_allclose(skeleton["offsets"], expected.offsets, atol=1e-5)
            assert_allclose(answer["root"], expected.root, atol=1e-4)
            assert_allclose(rotations(answer), expected.rotations, atol=1e-3)
            from_euler = Rotation.from_euler("ZXY", rotations(euler.until(type="pose")), degrees=True)
            assert (from_euler.inv() * Rotation.from_quat(rotations(answer))).magnitude().max() < 1e-3


def test_a_viewer_that_never_reads_holds_nobody_back(server, room):
    narrow = sockets.socket()
    narrow.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 2048)
    narrow.connect(("127.0.0.1", int(server.url.rsplit(":", 1)[1])))
    with (
        server.socket(room, "viewer", options={"sock": narrow, "max_queue": 1}) as stuck,
        server.socket(room, "camera", **DEMO_HELLO) as camera,
    ):
        stuck.receive()
        for seq in range(1500):
            send_frame(camera, seq)
            assert camera.receive()["seq"] == seq
        received = 1
        while stuck.until(type="pose")["seq"] < 1499:
            received += 1
        assert received < 750  # stale poses were dropped, not queued


def test_a_new_camera_takes_over_and_viewers_learn_when_the_last_has_gone(server, room):
    with server.socket(room, "viewer") as viewer, server.socket(room, "camera", **DEMO_HELLO) as old:
        viewer.receive()
        send_frame(old, 0)
        old.receive()
        with server.socket(room, "camera", **DEMO_HELLO) as new:
            assert old.receive()["code"] == "replaced"
            with pytest.raises(ConnectionClosed):
                old.receive()
            send_frame(new, 7)
            assert viewer.until(seq=7)["tracked"]
            assert {"name": room, "camera": True, "viewers": 1}.items() <= server.get(f"/rooms/{room}").json().items()
        assert not viewer.until(type="pose")["tracked"]
    eventually(lambda: room not in server.get("/rooms").text)


def test_bad_messages_get_errors_and_harm_neither_this_room_nor_another(server, room):
    bad = [
        ({"type": "dance"}, "bad_message", "one of hello"),
        ({"type": "hello", "version": 1}, "unexpected", "image and keypoints"),
        ({"type": "keypoints", "seq": 1, "t": 0, "points": [[1, 2, 3]]}, "bad_frame", "33 rows"),
        ({"type": "keypoints", "seq": 1, "points": []}, "bad_message", "t: Field required"),
        ({"type": "image", "seq": 1, "t": 0, "data": b""}, "bad_frame", "not a JPEG or PNG"),
    ]
    with (
        server.socket(room, "camera", **DEMO_HELLO) as camera,
        server.socket(room + "b", "camera", **DEMO_HELLO) as other,
    ):
        for junk in ("text", b"\xc1", b""):
            camera.raw.send(junk)
            assert camera.receive()["code"] == "bad_message"
        for seq, (message, code, cause) in enumerate(bad):
            camera.send(**message)
            error = camera.receive()
            assert (error["type"], error["code"]) == ("error", code)
            assert cause in error["message"]
            send_frame(camera, seq)
            pose = camera.receive()
            send_frame(other, seq)
            assert pose["rotations"] == other.receive()["rotations"]


@pytest.mark.parametrize(
    ("name", "first", "code"),
    [
        ("a", {"type": "hello", "version": 9}, "bad_version"),
        ("a", {"type": "keypoints", "seq": 0, "t": 0, "points": []}, "no_hello"),
        ("a", {"type": "hello", "version": 1, "layout": "kinect"}, "bad_message"),
        ("%3Cb%3E", {"type": "hello", "version": 1}, "bad_room"),
    ],
)
def test_a_bad_start_is_explained_and_closed(server, name, first, code):
    with server.socket(name, "camera", greet=False) as camera:
        camera.send(**first)
        assert camera.receive()["code"] == code
        with pytest.raises(ConnectionClosed):
            camera.receive()


def test_keypoints_need_a_layout_and_viewers_cannot_send_them(server, room):
    with server.socket(room, "camera") as camera, server.socket(room, "viewer") as viewer:
        send_frame(camera, 0)
        assert "in the hello" in camera.receive()["message"]
        viewer.send(type="devices", t=0, head=[0, 1.6, 0, 0, 0, 0, 1])
        send_frame(viewer, 0)
        assert "not keypoints" in viewer.until(type="error")["message"]
