import json
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

import msgpack
import pytest
from websockets.sync.server import serve

from helpers.scenes import DEMO, DEMO_HELLO, DEMO_SIZE
from helpers.server import POSEWIRE, eventually, posewire, running_server
from posewire_client import Camera, Viewer
from posewire_protocol.errors import ProtocolError, SetupError


def test_a_slow_viewer_skips_to_the_newest_pose(server, room):
    with Viewer(server.url, room) as viewer, Camera(server.url, room, layout="blazepose33", size=DEMO_SIZE) as camera:
        for index, points in enumerate(DEMO["keypoints"]):
            seq = camera.send_keypoints(points, index / 30)
            assert camera.wait(60).seq == seq
        assert viewer.receive(60).seq > seq / 2
        assert len(viewer.skeleton.names) == 22


def test_the_servers_error_is_raised_and_the_camera_carries_on(server, room):
    with Camera(server.url, room, layout="blazepose33", size=DEMO_SIZE) as camera:
        camera.send_keypoints(DEMO["keypoints"][0][:5], 0)
        with pytest.raises(ProtocolError, match="33 rows"):
            camera.wait(60)
        camera.send_keypoints(DEMO["keypoints"][0], 0)
        assert camera.wait(60).tracked


def test_clients_ignore_types_that_they_do_not_know(server, room):
    with server.socket(room, "viewer") as viewer, server.socket(room, "camera", **DEMO_HELLO) as camera:
        skeleton = viewer.receive()
        pose = camera.ask(type="keypoints", seq=0, t=0, points=DEMO["keypoints"][0])

    def later_server(connection):
        for message in ({"type": "welcome"}, skeleton, {"type": "face", "weights": [0.5]}, pose):
            connection.send(msgpack.packb(message))
        list(connection)

    with serve(later_server, "127.0.0.1", 0) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{listening.socket.getsockname()[1]}"
        with Viewer(url) as viewer, Camera(url, layout="blazepose33", size=DEMO_SIZE) as camera:
            camera.send_keypoints(DEMO["keypoints"][0], 0)
            assert viewer.receive(60).rotations == camera.wait(60).rotations == pose["rotations"]


def test_a_server_that_stops_ends_the_viewers_loop():
    with running_server("--demo") as server:
        viewer = Viewer(server.url, "demo", rotations="bvh")
        assert viewer.receive(60).array().shape == (22, 3)
    with viewer, pytest.raises(SetupError, match="closed the connection"):
        list(viewer)


def test_stream_sends_a_keypoint_clip(server, room, tmp_path):
    (tmp_path / "clip.json").write_text(json.dumps(DEMO | {"keypoints": DEMO["keypoints"][:20]}))
    with server.socket(room, "viewer") as viewer:
        viewer.receive()
        result = posewire("stream", tmp_path / "clip.json", "--url", server.url, "--room", room)
        assert "Sent 20 frames" in result.stderr
        assert viewer.until(seq=19)["t"] == pytest.approx(19 / 30)


def test_stream_loops_a_video_with_time_running_on(server, room, videos):
    command = [*POSEWIRE, "stream", videos / "balance_two_people.mp4", "--url", server.url, "--room", room, "--loop"]
    with Viewer(server.url, room) as viewer, subprocess.Popen(command) as stream:
        try:
            assert eventually(lambda: (pose := viewer.receive(60)).t > 2 and pose).tracked
        finally:
            stream.kill()


def test_stream_says_when_there_is_no_server_or_webcam(tmp_path):
    (tmp_path / "clip.json").write_text(json.dumps(DEMO))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "is `posewire serve` running" in posewire("stream", tmp_path / "clip.json", "--url", url).stderr
        assert "no such webcam" in posewire("stream", "63", "--url", url).stderr


def test_the_protocol_pages_example_client_works():
    page = (Path(__file__).parents[2] / "docs/protocol.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    with running_server("--demo") as server:
        code = code.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
        lines = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).splitlines()
    assert len(lines) > 50
    assert all(line.startswith("LeftLowerLeg") for line in lines)
