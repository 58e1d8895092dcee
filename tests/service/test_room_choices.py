"""Making and deleting rooms, their height, and what the demo may take."""

import json
import time

import numpy as np
import pytest

from helpers.osc import receiving
from helpers.scenes import DEMO, DEMO_HELLO
from helpers.server import eventually, running_server
from posewire_protocol import skeleton


def listed(server):
    return {status["name"]: status for status in server.get("/rooms").json()}


def tracked_height_m(server, room, camera):
    """Of the body that a new viewer is given, after the camera's next frame."""
    assert camera.ask(type="keypoints", seq=0, t=time.monotonic(), points=DEMO["keypoints"][0])["tracked"]
    with server.socket(room, "viewer") as viewer:
        return skeleton.height_of(np.array(viewer.receive()["offsets"]))


def height(status):
    return status.get("height_m"), status["height_source"], status["body_height_m"]


def test_a_room_that_was_made_stays_listed_until_it_is_deleted_with_its_choices_and_devices():
    with running_server(lan=True) as server:
        made = server.request("POST", "/rooms", json={"name": " Living  room "})
        assert (made.status_code, made.json()["name"]) == (201, "Living-room")
        assert server.request("POST", "/rooms", json={"name": "Küche"}).json()["name"] == "Kuche"
        server.change("Living-room", height_m=1.9)
        assert server.request("POST", "/rooms", json={"name": "Living room"}).json()["height_m"] == 1.9
        token = server.pair("Living-room")
        other_token = server.pair("Kuche")
        assert server.request("DELETE", "/rooms/Living-room", lan=True, token=token).status_code == 403
        assert server.request("POST", "/rooms", json={"name": "a"}, lan=True, token=token).status_code == 403

        with server.socket("Living-room", "camera", lan=True, token=token, want_status=True) as camera:
            camera.receive()
            assert server.status("Living-room")["members"][0]["device_id"] == token.partition(".")[0]
            assert "has a camera" in server.request("DELETE", "/rooms/Living-room").json()["detail"]
        eventually(lambda: not server.status("Living-room")["camera"])
        assert {name: status["kept"] for name, status in listed(server).items()} == {"Kuche": True, "Living-room": True}
        server.change("Living-room", recording=True)
        assert "being recorded" in server.request("DELETE", "/rooms/Living-room").json()["detail"]
        server.change("Living-room", recording=False)

        with server.socket("Living-room", "viewer") as dashboard:
            dashboard.receive()
            assert server.request("DELETE", "/rooms/Living-room").status_code == 204
            assert not listed(server)["Living-room"]["kept"]
            assert height(server.status("Living-room")) == (None, "default", 1.7)
        eventually(lambda: list(listed(server)) == ["Kuche"])
        assert server.get("/me", lan=True, token=token).status_code == 401
        assert server.get("/me", lan=True, token=other_token).status_code == 200


@pytest.mark.parametrize("name", ["", "a?b", "居間", "-a", "a" * 65])
def test_a_name_that_cannot_work_is_refused_in_words(server, name):
    for answer in (server.request("POST", "/rooms", json={"name": name}), server.get("/rooms/Living%20room")):
        assert answer.status_code == 422
        assert "such as Living-room" in answer.json()["detail"]
        assert "[" not in answer.json()["detail"]


def test_a_set_height_returns_to_auto_and_is_left_alone_by_other_changes(server, room):
    with server.socket(room, "camera", **DEMO_HELLO) as camera:
        assert height(server.change(room, height_m=2.0)) == (2.0, "set", 2.0)
        assert height(server.change(room, recording=False)) == (2.0, "set", 2.0)
        assert tracked_height_m(server, room, camera) == pytest.approx(2.0, abs=0.01)
        assert height(server.change(room, height_m=None)) == (None, "default", 1.7)
        assert tracked_height_m(server, room, camera) == pytest.approx(1.7, abs=0.1)
    eventually(lambda: not server.status(room)["members"])
    assert height(server.status(room)) == (None, "default", 1.7)


def test_a_cameras_height_ends_with_it(server, room):
    with server.socket(room, "viewer"):
        with server.socket(room, "camera", person_height_m=1.2, **DEMO_HELLO) as child:
            assert tracked_height_m(server, room, child) == pytest.approx(1.2, abs=0.01)
            assert height(server.status(room)) == (1.2, "camera", 1.2)
            with server.socket(room, "camera", **DEMO_HELLO) as adult:
                assert tracked_height_m(server, room, adult) == pytest.approx(1.7, abs=0.1)
        server.change(room, height_m=1.9)
        with server.socket(room, "camera", person_height_m=1.2, **DEMO_HELLO) as child:
            assert tracked_height_m(server, room, child) == pytest.approx(1.2, abs=0.01)
        eventually(lambda: height(server.status(room)) == (1.9, "set", 1.9))
        with server.socket(room, "camera", person_height_m=1.2, **DEMO_HELLO) as child:
            tracked_height_m(server, room, child)
            assert height(server.change(room, height_m=None)) == (None, "default", 1.7)


def test_the_status_gives_the_height_that_a_headset_measures(server, room):
    with server.socket(room, "viewer") as headset:

        def measured_m():
            headset.send(type="devices", t=time.monotonic(), head=[0, 1.85, 0, 0, 0, 0, 1])
            status = server.status(room)
            return status["height_source"] == "measured" and status["body_height_m"] > 1.9 and status

        assert height(eventually(measured_m)) == (None, "measured", pytest.approx(1.97, abs=0.06))


@pytest.mark.parametrize(
    ("content", "height_m", "named"),
    [
        ({"height_m": 185}, None, "height_m"),
        ({"height_m": "tall"}, None, "height_m"),
        ({"height_m": 1.9, "outputs": {"vmc": 5}}, 1.9, "outputs"),
        ([1.9], None, "not valid"),
    ],
)
def test_a_wrong_value_in_a_rooms_file_is_named_and_turns_no_camera_away(server, room, content, height_m, named):
    (server.state_dir / "rooms").mkdir(exist_ok=True)
    (server.state_dir / "rooms" / f"{room.encode().hex()}.json").write_text(json.dumps(content))
    with server.socket(room, "camera", **DEMO_HELLO) as camera:
        assert tracked_height_m(server, room, camera) == pytest.approx(height_m or 1.7, abs=0.1)
        assert named in listed(server)[room]["trouble"]
        assert f"Room {room}: " in server.log.read_text()
        assert "trouble" not in server.change(room, height_m=1.8)


def test_the_demo_keeps_no_choices_and_stops_sending_when_a_camera_joins(tmp_path):
    stored = tmp_path / "rooms" / f"{b'demo'.hex()}.json"
    stored.parent.mkdir()
    stored.write_text('{"height_m": 1.3}')
    with receiving() as program, running_server("--demo", "--state-dir", tmp_path) as server:
        demo = server.status("demo")
        assert (demo["demo"], demo["kept"], demo["height_source"]) == (True, False, "default")
        assert not server.status("main")["demo"]
        assert server.request("DELETE", "/rooms/demo").status_code == 409

        server.change("demo", height_m=2.0, recording=True)
        server.request("PUT", "/rooms/demo/outputs", json={"vmc": {"address": program.address}})
        assert program.values()["/VMC/Ext/OK"] == [1]
        assert stored.read_text() == '{"height_m": 1.3}'

        with server.socket("main", "camera", want_status=True) as newcomer:
            assert not newcomer.receive()["demo"]
            demo = server.status("demo")
        assert (demo["demo"], demo["sending_to"], demo.get("recording")) == (True, {}, None)

        with server.socket("demo", "camera", want_status=True) as taker:
            assert not taker.receive()["demo"]
            assert height(server.status("demo")) == (1.3, "set", 1.3)
