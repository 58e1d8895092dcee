import pytest
from numpy.testing import assert_allclose

from helpers.osc import receiving
from helpers.scenes import DEMO, DEMO_HELLO
from helpers.server import eventually, posewire, running_server


def one_pose(server, room, address):
    with server.socket(room, "camera", **DEMO_HELLO) as camera:
        eventually(lambda: address in server.get(f"/rooms/{room}").json()["sending_to"].values())
        camera.send(type="keypoints", seq=0, t=0, points=DEMO["keypoints"][0])
        return camera.receive()


def test_the_command_line_switches_vrchat_on():
    with (
        receiving() as vrchat,
        running_server("--vrchat-address", vrchat.address, "--vrchat-trackers", "Feet, chest") as server,
    ):
        x, y, z = one_pose(server, "main", vrchat.address)["root"]
        got = vrchat.values()
    assert {address.split("/")[3] for address in got} == {"1", "2", "3", "6", "head"}
    assert_allclose(got["/tracking/trackers/1/position"], (-x, y, z), atol=1e-5)


def test_the_dashboard_switches_vmc_on_and_off(server, room):
    with receiving() as program:
        server.request("PUT", f"/rooms/{room}/outputs", json={"vmc": {"address": program.address}})
        one_pose(server, room, program.address)
        assert program.values()["/VMC/Ext/OK"] == [1]
    assert server.request("PUT", f"/rooms/{room}/outputs", json={}).json()["sending_to"] == {}


@pytest.mark.parametrize(
    "outputs", [{"vmc": {"address": "not an address"}}, {"vrchat": {"trackers": ["tail"]}}, {"x": 1}]
)
def test_bad_outputs_are_explained(server, room, outputs):
    answer = server.request("PUT", f"/rooms/{room}/outputs", json=outputs)
    assert answer.status_code == 422
    assert isinstance(answer.json()["detail"], str)


def test_even_the_owners_token_cannot_choose_outputs_from_another_computer():
    with running_server(lan=True) as server:
        token = posewire("pair", "--owner", "--token", "--state-dir", server.state_dir).stdout.strip()
        assert server.get("/devices", lan=True, token=token).status_code == 200
        assert server.request("PUT", "/rooms/main/outputs", lan=True, token=token, json={}).status_code == 403
