import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from websockets.exceptions import ConnectionClosed

from helpers.scenes import DEMO, DEMO_HELLO, track_demo
from helpers.server import eventually, running_server
from posewire.files import recording
from posewire.service.frames import Frame
from posewire.service.recordings import Recordings
from posewire_protocol import bvh


def record(server, room, wanted=True):
    return server.request("PATCH", f"/rooms/{room}", json={"recording": wanted}).json().get("recording")


def send(camera, frames):
    """Each waits for its pose, so none is dropped. Returns the hips' heights."""
    heights = []
    for frame in frames:
        camera.send(type="keypoints", seq=frame, t=500 + frame / 30, points=DEMO["keypoints"][frame])
        heights.append(camera.receive()["root"][1])
    return heights


def download(server, summary):
    answer = server.get(f"/rooms/{summary['room']}/recordings/{summary['id']}.bvh")
    assert answer.status_code == 200, answer.text
    return bvh.parse(answer.text)


def test_a_recording_plays_at_true_speed_though_the_frame_rate_changed(server, room):
    frames = [*range(60), *range(60, 151, 5)]
    with server.socket(room, "camera", **DEMO_HELLO) as camera:
        summary = record(server, room)
        heights = send(camera, frames)
        assert server.request("DELETE", f"/rooms/{room}/recordings/{summary['id']}").status_code == 409
        assert record(server, room, False) is None
    motion = download(server, summary)
    times = np.arange(len(motion.rotations)) * motion.frame_time
    assert times[-1] == pytest.approx(5, abs=1e-3)
    assert_allclose(np.interp(np.divide(frames, 30), times, motion.translations[:, 0, 1]) / 100, heights, atol=0.04)
    assert server.get(f"/rooms/another/recordings/{summary['id']}.bvh").status_code == 404
    assert server.request("DELETE", f"/rooms/{room}/recordings/{summary['id']}").status_code == 204
    assert summary["id"] not in server.get("/recordings").text


def test_a_recording_of_nobody_says_so(server, room):
    with server.socket(room, "camera", **DEMO_HELLO) as camera:
        summary = record(server, room)
        camera.send(type="keypoints", seq=0, t=0, points=[])
        camera.receive()
        record(server, room, False)
    assert "nobody" in server.get(f"/rooms/{room}/recordings/{summary['id']}.bvh").json()["detail"]


def test_a_recording_outlives_a_killed_server_even_with_half_a_frame_at_its_end(tmp_path):
    with running_server("--state-dir", tmp_path) as server, server.socket("a", "camera", **DEMO_HELLO) as camera:
        summary = record(server, "a")
        send(camera, range(31))
        eventually(lambda: server.get("/recordings").json()[0]["seconds"] > 0.99)
        server.process.kill()
    with (tmp_path / "recordings" / f"{summary['id']}{recording.SUFFIX}").open("ab") as file:
        file.write(b"\xff" * 300)
    with running_server("--state-dir", tmp_path) as server:
        assert len(download(server, summary).rotations) == 31


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="Windows has no SIGTERM to catch")
def test_sigterm_closes_sockets_cleanly_and_finishes_recordings():
    with running_server(lan=True) as server:
        with server.socket("a", "camera", lan=True, token=server.pair("a"), **DEMO_HELLO) as camera:
            record(server, "a")
            send(camera, range(10))
            server.process.terminate()
            with pytest.raises(ConnectionClosed, match="1012"):
                camera.receive()
        assert server.process.wait(60) == 0
        (path,) = (server.state_dir / "recordings").iterdir()
        assert len(recording.read(path)[1]) == 10


def test_an_outage_that_the_headset_stood_in_for_is_recorded_once(tmp_path):
    recorder, pose = Recordings(tmp_path).start("a"), track_demo(frames=DEMO["keypoints"][:1])[0]
    camera = [("camera", 70 + at, at) for at in (0, 0.1, 0.2, 0.3, 2.3)]
    for sender, t, at in [*camera[:2], *(("headset", at, at) for at in (0.5, 1.5, 2.2)), *camera[2:]]:
        recorder.add(Frame(0, t, at, at, sender, None), pose)
    recorder.close()
    (path,) = (tmp_path / "recordings").iterdir()
    assert_allclose(recording.read(path)[1]["t"], (0, 0.1, 0.5, 1.5, 2.2, 2.3))
