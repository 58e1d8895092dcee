"""`posewire stream` with an IP camera's address."""

import itertools
import socket

import cv2
import numpy as np
import pytest

from helpers.ip_cameras import LOGIN, ip_camera
from helpers.server import posewire
from posewire.files import ip_camera as reader
from posewire.files.video import Video
from posewire_protocol.errors import InputError

BLUES = range(40, 240, 20)
PICTURES = [np.full((96, 128, 3), (blue, 60, 30), np.uint8) for blue in BLUES]


@pytest.fixture
def closed_port():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{deaf.getsockname()[1]}"


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_pictures_come_in_order_and_past_any_proxy_until_the_camera_hangs_up(scheme, closed_port, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{closed_port}")
    monkeypatch.setenv("no_proxy", "")
    frames = []
    with ip_camera(PICTURES, fps=50) as host, pytest.raises(InputError, match="no more pictures"):
        frames.extend(reader.ip_camera_frames(f"{scheme}://{LOGIN}@{host}/live"))
    times, pictures = zip(*frames, strict=True)
    assert len(frames) >= len(PICTURES) - 1
    assert [picture[..., 0].mean() for picture in pictures] == pytest.approx(BLUES[-len(frames) :], abs=6)
    assert (np.diff(times) > 0).all()
    if scheme == "rtsp":
        assert np.diff(times) == pytest.approx(1 / 50)  # the camera's own stamps


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_each_failure_names_its_cause(scheme, closed_port, monkeypatch):
    with ip_camera(PICTURES, fps=50) as host:
        causes = {
            f"{scheme}://ada:wrong@{host}/live": "a user and a password",
            f"{scheme}://{LOGIN}@{host}/index.html": "no video at this address",
            f"{scheme}://{closed_port}/live": "Connection refused",
            f"ftp://{host}/live": "start with one of http",
        }
        for address, cause in causes.items():
            with pytest.raises(InputError, match=cause):
                next(reader.ip_camera_frames(address))
    monkeypatch.setattr(reader, "_PATIENCE_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="no answer"):
        next(reader.ip_camera_frames(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/live"))


def test_stream_tracks_an_ip_camera_under_a_name_and_never_prints_its_password(server, room, data, detector):
    frames = itertools.islice(Video(data / "video_truth/opencap_squat.mp4"), 20)
    pictures = [cv2.resize(picture, (360, 640)) for _, picture in frames]
    with ip_camera(pictures, fps=20) as host, server.socket(room, "camera") as unnamed:
        with server.socket(room, "viewer") as viewer:
            address = f"rtsp://{LOGIN}@{host}/live?password=s3cret"
            result = posewire("stream", address, "--url", server.url, "--room", room, "--camera", "Hall")
            viewer.until(tracked=True)
        assert not unnamed.has_received(code="replaced")
    assert result.returncode == 1
    assert "The IP camera: it gives no more pictures" in result.stderr
    assert "s3cret" not in result.stderr + result.stdout
