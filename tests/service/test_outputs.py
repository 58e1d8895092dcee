"""Only VMC is switched on here. The tests of VRChat's output are in tests/isolated."""

import itertools

import pytest

from helpers.osc import change_outputs, output_status, receiving, send_frame
from helpers.scenes import DEMO_HELLO
from helpers.server import eventually, posewire, running_server


def wait_until_open(server, room):
    eventually(lambda: output_status(server, room)["vmc"]["message"] != "Starting")


def test_put_switches_vmc_on_and_off_and_its_address_is_remembered(server, room):
    path = f"/rooms/{room}/outputs"
    with receiving() as program, server.socket(room, "camera", **DEMO_HELLO) as camera:
        server.request("PUT", path, json={"vmc": {"address": program.address}})
        eventually(lambda: server.get(f"/rooms/{room}").json()["sending_to"] == {"vmc": program.address})
        send_frame(camera)
        assert program.values()["/VMC/Ext/OK"] == [1]

        off = server.request("PUT", path, json={}).json()
        assert (off["outputs"], off["sending_to"]) == ({}, {})
        assert change_outputs(server, room, vmc={"on": True})["outputs"] == {"vmc": {"address": program.address}}
        change_outputs(server, room, vmc={"on": False})


def test_settings_of_an_output_that_is_off_belong_to_their_room_and_null_restores_the_default(server, room):
    settings = {"address": "127.0.0.1:9100", "trackers": ["chest"]}
    status = change_outputs(server, room, vrchat=settings)
    assert status["outputs"] == {}
    assert status["output_status"]["settings"]["vrchat"] == settings
    assert output_status(server, f"{room}-2")["settings"]["vrchat"] == {"trackers": ["hip", "feet"]}
    status = change_outputs(server, room, vrchat={"address": None})
    assert status["output_status"]["settings"]["vrchat"] == {"trackers": ["chest"]}


def test_two_rooms_never_send_to_one_program_at_once(server, room):
    other = f"{room}-2"
    frames = itertools.count()
    with receiving() as program, server.socket(other, "camera", **DEMO_HELLO) as second:
        with server.socket(room, "camera", **DEMO_HELLO) as first:
            send_frame(first, next(frames))
            send_frame(second, next(frames))
            for name in (room, other):
                change_outputs(server, name, vmc={"on": True, "address": program.address})
                wait_until_open(server, name)

            def one_is_held_back():
                program.waiting()
                for camera in (first, second):
                    send_frame(camera, next(frames))
                messages = {name: output_status(server, name)["vmc"]["message"] for name in (room, other)}
                poses = [bundle for bundle in program.waiting() if bundle[0][0] == "/VMC/Ext/OK"]
                return len(poses) == 1 and any(f"room {name} is" in str(messages) for name in messages)

            eventually(one_is_held_back)
        eventually(lambda: send_frame(second, next(frames)) and output_status(server, other)["vmc"]["sending"])
    for name in (room, other):
        change_outputs(server, name, vmc={"on": False})


BONE = {"position": [0, 1, 0], "rotation": [0, 0, 0, 1], "parent_rotation": [0, 0, 0, 1]}


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ({"vmc": {"address": "not an address"}}, "must be like"),
        ({"vrchat": {"trackers": ["tail"]}}, "trackers"),
        ({"vmc": {"avatar": {"name": "a", "bones": {"Head": BONE}, "hips_height_m": 1}}}, "must include Hips"),
        ({"vmc": {"avatar": {"name": "a", "bones": {"Hips": BONE}, "hips_height_m": 0}}}, "hips_height_m"),
        ({"x": 1}, "x"),
    ],
)
def test_bad_outputs_are_explained(server, room, method, outputs, cause):
    answer = server.request(method, f"/rooms/{room}/outputs", json=outputs)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_even_the_owners_token_cannot_choose_outputs_from_another_computer():
    with running_server(lan=True) as server:
        token = posewire("pair", "--owner", "--token", "--state-dir", server.state_dir).stdout.strip()
        assert server.get("/devices", lan=True, token=token).status_code == 200
        for method in ("PUT", "PATCH"):
            assert server.request(method, "/rooms/main/outputs", lan=True, token=token, json={}).status_code == 403
