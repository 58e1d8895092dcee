import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from websockets.exceptions import ConnectionClosed

from helpers.scenes import DEMO, DEMO_HELLO, track_demo
from helpers.server import eventually, running_server
from posewire.files import recording
from posewire.service.frames import LiveFrame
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
        stopped = server.change(room, recording=False)
    assert not summary["has_poses"]
    assert "recording" not in stopped
    assert stopped["last_recording"] == summary | {"seconds": 5, "has_poses": True}
    assert stopped["last_recording"] in server.get("/recordings").json()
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
        assert not server.change(room, recording=False)["last_recording"]["has_poses"]
    assert [found["has_poses"] for found in server.get("/recordings").json() if found["room"] == room] == [False]
    assert "nobody" in server.get(f"/rooms/{room}/recordings/{summary['id']}.bvh").json()["detail"]


def test_another_server_cannot_delete_a_running_recording_but_has_it_whole_once_the_first_is_killed(server):
    with (
        running_server("--state-dir", server.state_dir) as first,
        first.socket("killed", "camera", **DEMO_HELLO) as camera,
    ):
        summary = record(first, "killed")
        address = f"/rooms/killed/recordings/{summary['id']}"
        send(camera, range(31))
        eventually(lambda: server.get("/recordings").json()[0]["seconds"] > 0.99)
        assert server.request("DELETE", address).status_code == 409
        first.process.kill()
    folder = server.state_dir / "recordings"
    with (folder / f"{summary['id']}{recording.SUFFIX}").open("ab") as file:
        file.write(b"\xff" * 300)
    assert len(download(server, summary).rotations) == 31
    assert server.request("DELETE", address).status_code == 204
    assert not list(folder.glob(f"{summary['id']}*"))


@pytest.mark.parametrize(
    ("zeros_from", "zeros_to", "lost"),
    [(10, 900, 0), (9.02, 20, 1), (9.5, 20, 1), (9.95, 10, 1), (3, 5, 0)],
    ids=["appended", "from a frame's start", "from its middle", "from near its end", "a hole"],
)
def test_zeros_from_a_power_cut_cost_only_the_frames_that_they_cover(tmp_path, zeros_from, zeros_to, lost):
    recordings = Recordings(tmp_path)
    recorder = recordings.start("a")
    for seq, pose in enumerate(track_demo(frames=DEMO["keypoints"][:10])):
        recorder.add(LiveFrame(seq, seq / 30, 0, 0, None, None), pose)
    recorder.close()
    (path,) = (tmp_path / "recordings").iterdir()
    whole = bvh.parse(recording.as_bvh(path).decode())
    frame_bytes = recording.read(path)[1].itemsize
    with path.open("rb+") as file:
        file.seek(len(file.readline()) + round(zeros_from * frame_bytes))
        file.write(bytes(round((zeros_to - zeros_from) * frame_bytes)))
    motion = bvh.parse(recording.as_bvh(path).decode())
    assert len(motion.rotations) == 10 - lost
    assert_allclose(motion.rotations[-1], whole.rotations[-1 - lost], atol=1e-3)
    assert recordings.all()[0].seconds == pytest.approx((9 - lost) / 30)


def test_a_recording_with_a_wrong_header_hides_no_other(tmp_path):
    (tmp_path / "recordings").mkdir()
    (tmp_path / "recordings" / "0.poses").write_bytes(b'{"posewire_recording": 1, "room": 5}\n')
    (tmp_path / "recordings" / "1.poses").write_bytes(recording.header_bytes("a", 0))
    assert [found.id for found in Recordings(tmp_path).all()] == ["1"]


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
        recorder.add(LiveFrame(0, t, at, at, sender, None), pose)
    recorder.close()
    (path,) = (tmp_path / "recordings").iterdir()
    assert_allclose(recording.read(path)[1]["t"], (0, 0.1, 0.5, 1.5, 2.2, 2.3))
