"""With the detector cached, a default run sends nothing to any other computer, and asks no name server."""

import os
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest

from helpers.namespace import QUEST, capturing
from helpers.osc import send_frame
from helpers.scenes import DEMO_HELLO
from helpers.server import posewire, running_server
from posewire_models.detector.store import cache_dir

DNS_PORT = 53
PICTURE = np.zeros((120, 160, 3), np.uint8)


def contacts(packets):
    is_local = ("127.0.0.1", "::1").__contains__
    return {(p.destination, p.port) for p in packets if not is_local(p.destination) or p.port == DNS_PORT}


@pytest.fixture
def watched(detector, monkeypatch, tmp_path):
    """Fails if anybody is contacted, or if a device identifier is made with which to report later."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("POSEWIRE_CACHE_DIR", str(cache_dir()))
    monkeypatch.setenv("HOME", str(home))
    for name in list(os.environ):
        if name.startswith(("ORT_", "XDG_")):  # including what Posewire has set in this process
            monkeypatch.delenv(name)
    with capturing() as packets:
        yield
    assert contacts(packets) == set()
    assert not list(home.rglob("deviceid"))


def test_a_contact_would_be_noticed():
    with capturing() as packets, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.sendto(b"hello", (QUEST, 443))
    assert (QUEST, 443) in contacts(packets)


def test_serve(watched):
    with running_server("--lan-host", "0.0.0.0", lan=True) as server:
        assert server.get("/").status_code == 200
        with server.socket("keypoints", "camera", **DEMO_HELLO) as camera:
            assert send_frame(camera)["tracked"]
        with server.socket("pictures", "camera") as camera:
            camera.send(type="image", seq=0, t=0, data=cv2.imencode(".jpg", PICTURE)[1].tobytes())
            assert not camera.until(type="pose")["tracked"]


def test_track(watched, data, tmp_path):
    source = cv2.VideoCapture(str(data / "video_truth/opencap_squat.mp4"))
    pictures = [source.read()[1] for _ in range(5)]
    video = cv2.VideoWriter(str(tmp_path / "in.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, pictures[0].shape[1::-1])
    for picture in pictures:
        video.write(picture)
    video.release()
    done = posewire("track", tmp_path / "in.avi", "-o", tmp_path / "out.bvh")
    assert done.returncode == 0, done.stderr


def test_the_python_api(watched):
    program = (
        "import numpy, posewire; print(posewire.Tracker().track_image(numpy.zeros((120, 160, 3), 'u1'), 0).tracked)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
