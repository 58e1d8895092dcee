"""Several cameras in one room: who may join, and what viewers, recordings and pages get."""

from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from helpers.headset import exercise
from helpers.osc import change_outputs, output_status, receiving
from helpers.server import eventually, running_server
from posewire.files import recording
from posewire.service.camera_reports import better_position
from posewire_client import Camera
from posewire_protocol.errors import InputError

HELLO = {"layout": "coco17", "width": 1280, "height": 720, "focal_px": 1000}
EYES = {"front": (0, 1.2, 3.5), "side": (3.2, 1.3, 0.6), "beside": (0.4, 1.2, 3.5)}
SCENE = exercise(seconds=8)
FILMED = {name: SCENE.film(eye=eye, noise_px=1.5)[0] for name, eye in EYES.items()}
CLOCKS_S = {"front": 100, "side": 9000, "beside": -40}


@contextmanager
def joined(server, room, name=None, **hello):
    """A camera that the room has let in."""
    with server.socket(room, "camera", camera=name, want_status=True, **HELLO | hello) as camera:
        camera.first = camera.receive()
        yield camera


def film(camera, name, seq):
    camera.send(type="keypoints", seq=seq, t=CLOCKS_S[name] + seq / 30, points=FILMED[name][seq].tolist())
    return camera.until(type="pose")


def labels(server, room):
    return [camera["label"] for camera in server.status(room)["cameras"]]


def test_a_camera_replaces_its_namesake_and_joins_up_to_three_others(server, room):
    with ExitStack() as stack:
        unnamed, *named = (stack.enter_context(joined(server, room, name)) for name in (None, "a", "b", "<c>"))
        for camera in (unnamed, *named):
            assert film(camera, "front", 0)["seq"] == 0
        assert named[-1].first["other_cameras"] == ["This computer", "a", "b"]
        with joined(server, room, "d") as fifth:
            assert (fifth.first["code"], "4 cameras" in fifth.first["message"]) == ("full", True)

        for name, old in ((None, unnamed), ("a", named[0])):
            new = stack.enter_context(joined(server, room, name))
            assert old.until(type="error")["code"] == "replaced"
            assert film(new, "side", 1)["seq"] == 1
        assert labels(server, room) == ["b", "<c>", "This computer", "a"]

        with joined(server, room, "d", replace_all=True) as only:
            assert only.first["displaced"] == "b, <c>, This computer, a"
            assert "(d)" in named[1].until(code="replaced")["message"]
            assert film(only, "front", 2)["tracked"]
            assert labels(server, room) == ["d"]


@pytest.mark.parametrize("name", ["", " ", "a\nb", "n" * 65])
def test_a_name_that_cannot_be_shown_is_refused(server, room, name):
    with joined(server, room, name) as camera:
        assert "printable characters" in camera.first["message"]
    with pytest.raises(InputError, match="printable characters"):
        Camera(server.url, room, name=name)


def test_cameras_that_reconnect_rejoin_each_other_and_no_stranger(server, room):
    with joined(server, room, "a", session="a") as a, joined(server, room, "b", session="b") as b:
        rig = a.first["rig"]
        assert b.first["rig"] == rig
    eventually(lambda: room not in server.get("/rooms").text)  # as on a server that has never seen them

    def resumed(name):
        return joined(server, room, name, session=name, resume=True, rig=rig, replace_all=True)

    with resumed("b"), resumed("a"):
        assert labels(server, room) == ["b", "a"]
        with joined(server, room, "stranger", replace_all=True), resumed("a") as late:
            assert late.first["code"] == "replaced"
            assert labels(server, room) == ["stranger"]


def test_the_height_is_that_of_the_last_camera_that_gave_one_and_is_still_there(server, room):
    def height_m():
        return server.status(room).get("height_m")

    with joined(server, room, "a", person_height_m=1.6), joined(server, room, "b"):
        assert height_m() == 1.6
        with joined(server, room, "c", person_height_m=1.9):
            assert height_m() == 1.9
        eventually(lambda: height_m() == 1.6)
        server.change(room, height_m=None)
        assert height_m() is None


def test_a_late_jittering_or_silent_camera_neither_holds_back_nor_reorders_poses(server, room):
    """Each quick frame's pose must reach the viewer before the other camera sends anything more."""
    late_by = np.random.default_rng(0).integers(4, 8, len(SCENE.times))  # frames: 130 to 230 ms
    silence = range(130, 170)
    with server.socket(room, "viewer") as viewer, joined(server, room, "side") as late:
        recording_id = server.change(room, recording=True)["recording"]["id"]
        poses = []
        next_late = 0
        with joined(server, room, "front") as quick:
            for seq in range(200):
                answer = film(quick, "front", seq)
                poses.append(viewer.until(type="pose"))
                assert poses[-1] == answer
                while next_late <= seq - late_by[seq]:
                    if seq not in silence:
                        acknowledgement = film(late, "side", next_late)
                        assert (acknowledgement["seq"], acknowledgement["camera"]) == (next_late, "side")
                    next_late += 1
                if seq == silence.start - 1:
                    front, side = reversed(server.status(room)["cameras"])
                    assert front["activity"] == side["activity"] == "in_use"
        assert [(pose["camera"], pose["seq"]) for pose in poses] == [("front", seq) for seq in range(200)]

        eventually(lambda: labels(server, room) == ["side"])
        for seq in range(next_late, 230):
            film(late, "side", seq)
        while (poses[-1]["camera"], poses[-1]["seq"]) != ("side", 229):
            poses.append(viewer.until(type="pose"))
        server.change(room, recording=False)

    assert all(pose["tracked"] for pose in poses)
    assert (np.diff([pose["at"] for pose in poses]) > 0).all()
    assert np.linalg.norm(np.diff([pose["root"] for pose in poses[30:]], axis=0), axis=1).max() < 0.06
    frames = recording.read(server.state_dir / f"recordings/{recording_id}.poses")[1]
    assert frames["t"][:200] == pytest.approx(np.arange(200) / 30, abs=1e-4)
    assert frames["root"][:200] == pytest.approx(np.array([pose["root"] for pose in poses[:200]]), abs=1e-4)


def test_an_output_is_sent_each_pose_once_however_many_cameras_there_are(server, room):
    with receiving() as program, joined(server, room, "front") as front, joined(server, room, "side") as side:
        change_outputs(server, room, vmc={"on": True, "address": program.address})
        eventually(lambda: output_status(server, room)["vmc"]["message"] != "Starting")
        for seq in range(10):
            film(front, "front", seq)
            film(side, "side", seq)
        change_outputs(server, room, vmc={"on": False})
        addresses = [address for bundle in program.waiting() for address, _, _ in bundle]
    assert addresses.count("/VMC/Ext/Root/Pos") == 10


def test_the_status_places_each_camera_and_advises_moving_one_that_adds_little(server, room):
    with ExitStack() as stack:
        cameras = {name: stack.enter_context(joined(server, room, name)) for name in ("front", "side", "beside")}
        assert {camera["activity"] for camera in server.status(room)["cameras"]} == {"starting"}
        for seq in range(180):
            for name, camera in cameras.items():
                hips = film(camera, name, seq)["root"]
        front, side, beside = reports = server.status(room)["cameras"]
        with joined(server, room, "fourth"):
            assert cameras["side"].until(other_cameras=["front", "beside", "fourth"])["activity"] == "in_use"

    assert {report["activity"] for report in reports} == {"in_use"}
    assert side["agreement"] > 0.8
    apart_m = np.linalg.norm(np.subtract(front["position"], side["position"]))
    assert apart_m == pytest.approx(np.linalg.norm(np.subtract(EYES["front"], EYES["side"])), rel=0.1)
    for report in reports:
        towards_person = np.subtract(hips, report["position"])
        assert np.dot(report["direction"], towards_person) > 0.97 * np.linalg.norm(towards_person)
    assert [report for report in reports if "better_position" in report] == [beside]


def test_the_better_place_is_the_nearest_that_crosses_the_other_lines_of_sight():
    hips = np.array([1, 0.9, 1])
    front, right = hips + np.array([[0, 0.3, 3], [3, 0.3, 0]])
    a_little_left = np.array([-0.5, 0.3, 2])
    x, y, z = better_position(hips + a_little_left, np.array([front]), hips) - hips
    assert (x, y, z) == (pytest.approx(-2, abs=0.1), pytest.approx(0.3), pytest.approx(0, abs=0.55))
    x, _, z = better_position(hips + a_little_left, np.array([front, right]), hips) - hips
    assert x == pytest.approx(-z, abs=0.3)
    assert z > 0


def test_a_device_moves_to_a_room_of_its_own_with_its_token_and_loses_the_old_one():
    with running_server(lan=True) as server:
        token = server.pair("shared")
        (device,) = server.get("/devices").json()
        assert server.request("POST", "/me/room", lan=True).status_code == 401
        with server.socket("shared", "viewer", lan=True, token=token) as old:
            old.receive()
            own = server.request("POST", "/me/room", lan=True, token=token).json()["room"]
            assert old.receive()["code"] == "revoked"
        answers = [server.get(f"/rooms/{name}", lan=True, token=token).status_code for name in (own, "shared")]
        assert answers == [200, 403]
        assert server.get("/devices").json() == [device | {"room": own}]

        server.request("DELETE", f"/devices/{device['id']}")
        assert server.request("POST", "/me/room", lan=True, token=token).status_code == 401
