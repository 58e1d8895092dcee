"""What a client is told of its place in the room, and how a camera resumes."""

import socket
import time

import cv2
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from helpers.scenes import DEMO, DEMO_HELLO
from helpers.server import PATIENCE_S, eventually, running_server

FRAME = {"type": "keypoints", "seq": 0, "t": 0, "points": DEMO["keypoints"][0]}


def test_only_a_client_that_asks_is_told_its_room_and_whom_it_displaced(server, room):
    with server.socket(room, "viewer") as plain, server.socket(room, "viewer", want_status=True) as asking:
        assert plain.receive()["type"] == asking.receive()["type"] == "skeleton"
        alone = {"type": "status", "room": room, "demo": False, "downloading": False, "headset": "none"}
        assert asking.receive() == alone | {"camera": False}
        with server.socket(room, "camera", **DEMO_HELLO) as first:
            assert first.ask(**FRAME)["type"] == "pose"
            assert asking.until(type="status") == alone | {"camera": True}
            assert {plain.receive()["type"], plain.receive()["type"]} == {"skeleton", "pose"}
            with server.socket(room, "camera", want_status=True) as second:
                assert second.receive() == alone | {"camera": True, "displaced": "This computer"}
                assert "This computer" in first.until(code="replaced")["message"]


def test_a_resuming_camera_replaces_its_own_socket_and_no_other(server, room):
    def phone(session, **hello):
        return server.socket(room, "camera", want_status=True, session=session, **DEMO_HELLO | hello)

    with phone("a") as half_open:
        half_open.receive()
        with phone("a", resume=True) as resumed:
            assert "displaced" not in resumed.receive()
            assert half_open.receive()["code"] == "replaced"
    with phone("b") as newcomer:
        newcomer.receive()
        with phone("a", resume=True) as late:
            assert late.receive()["code"] == "replaced"
            with pytest.raises(ConnectionClosed):
                late.receive()
        assert newcomer.ask(**FRAME)["tracked"]
    eventually(lambda: not server.status(room)["camera"])
    with phone("a", resume=True) as back:
        assert back.receive()["camera"]


def test_each_headset_learns_whose_devices_the_body_follows(server, room):
    def send_until(sender, listener, told):
        """The sender keeps sending, since the room passes on when its headset is silent."""

        def is_told():
            sender.send(type="devices", t=time.monotonic(), head=[0, 1.6, 0, 0, 0, 0, 1])
            return listener.has_received(headset=told, headset_name="This computer")

        eventually(is_told)

    with (
        server.socket(room, "viewer", want_status=True) as first,
        server.socket(room, "viewer", want_status=True) as second,
    ):
        send_until(first, first, "this")
        send_until(first, second, "other")
        send_until(second, second, "this")
        send_until(second, first, "other")
        first.until(headset="none")


def test_a_camera_is_told_while_the_detector_downloads(tmp_path):
    picture = cv2.imencode(".jpg", np.zeros((64, 64, 3), np.uint8))[1].tobytes()
    with socket.create_server(("127.0.0.1", 0)) as slow_index:
        slow_index.settimeout(PATIENCE_S)
        url = f"http://127.0.0.1:{slow_index.getsockname()[1]}/simple/"
        with (
            running_server(env={"POSEWIRE_CACHE_DIR": str(tmp_path), "PIP_INDEX_URL": url}) as server,
            server.socket("a", "camera", want_status=True) as camera,
        ):
            assert not camera.receive()["downloading"]
            camera.send(type="image", seq=0, t=0, data=picture)
            with slow_index.accept()[0]:
                assert [camera.receive()["downloading"] for _ in range(2)] == [True, True]
                slow_index.close()
            camera.until(downloading=False)
