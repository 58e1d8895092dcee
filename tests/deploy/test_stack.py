import json
import re
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from helpers.h36m import sessions, write_videopose3d
from helpers.scenes import DEMO, DEMO_HELLO
from helpers.server import eventually
from helpers.stack import COMPOSE, ROOT, running_stack
from posewire_protocol import bvh


@pytest.fixture(scope="module")
def stack(haproxy, tmp_path_factory):
    with running_stack(haproxy, tmp_path_factory.mktemp("state")) as running:
        yield running


def join(exits, proxy, room, token):
    """A paired phone and headset."""
    viewer = exits.enter_context(proxy.socket(room, "viewer", lan=True, token=token, options={"origin": proxy.lan_url}))
    assert viewer.receive()["type"] == "skeleton"
    return exits.enter_context(proxy.socket(room, "camera", lan=True, token=token, **DEMO_HELLO)), viewer


def is_tracking(camera, viewer, seq):
    camera.send(type="keypoints", seq=seq, t=seq / 30, points=DEMO["keypoints"][seq])
    return viewer.until(type="pose", seq=seq)["tracked"]


def test_only_the_https_port_is_published_beyond_loopback():
    ports = [str(port) for service in COMPOSE["services"].values() for port in service.get("ports", ())]
    assert [port for port in ports if not port.startswith("127.0.0.1:")] == ["8443:8443"]


def test_the_qr_code_names_the_proxy_and_trust_follows_the_port(stack):
    proxy = stack.proxy
    assert proxy.request("POST", "/rooms/a/invitation").json()["phone_url"].startswith(f"{proxy.lan_url}/pair#")
    for _ in range(4):
        assert proxy.get("/devices").status_code == 200
        assert proxy.get("/devices", lan=True).status_code == 401
        assert proxy.get("/", headers={"Host": "example.test"}).status_code == 403
    with pytest.raises(InvalidStatus, match="401"), proxy.socket("a", "viewer", lan=True):
        pass


def test_a_room_that_is_made_or_deleted_through_one_replica_is_so_on_all(stack):
    def lists_it():
        return ["Hall" in replica.get("/rooms").text for replica in stack.replicas]

    stack.proxy.request("POST", "/rooms", json={"name": "Hall"})
    assert lists_it() == [True, True]
    stack.proxy.request("DELETE", "/rooms/Hall")
    assert lists_it() == [False, False]


def test_an_evaluation_job_can_be_followed_from_any_replica(stack, tmp_path):
    files = [
        ("file", (path.name, path.read_bytes())) for path in write_videopose3d(tmp_path, sessions(subjects=("S9",)))
    ]
    job = stack.proxy.request("POST", "/evaluate/jobs", files=files).json()
    eventually(lambda: stack.proxy.get(f"/evaluate/jobs/{job['id']}").json()["state"] == "done")
    assert all(replica.get(f"/evaluate/jobs/{job['id']}/result").json()["mpjpe_mm"] > 0 for replica in stack.replicas)


def test_grafana_asks_only_for_metrics_that_exist(stack):
    with stack.proxy.socket("m", "viewer", version=0) as viewer:
        viewer.receive()
    offered = "".join(replica.get("/metrics").text for replica in stack.replicas)
    panels = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]
    asked = {name for p in panels for t in p["targets"] for name in re.findall(r"(?:posewire|process)_\w+", t["expr"])}
    assert len(asked) > 5
    assert asked <= set(re.findall(r"^\w+", offered, re.MULTILINE))


def test_a_killed_replicas_rooms_move_without_pairing_again_and_stay_moved_while_the_others_notice_nothing(stack):
    proxy, names = stack.proxy, [f"room{i}" for i in range(8)]
    tokens = {name: proxy.pair(name) for name in names}
    with ExitStack() as exits:
        rooms = {name: join(exits, proxy, name, tokens[name]) for name in names}
        homes = {name: stack.home_of(name) for name in names}
        assert set(homes.values()) == {0, 1}
        eventually(lambda: all(set(names) <= {room["name"] for room in r.get("/rooms").json()} for r in stack.replicas))
        moved = [name for name in names if homes[name] == 0]
        recording = proxy.request("PATCH", f"/rooms/{moved[0]}", json={"recording": True}).json()["recording"]
        assert all(is_tracking(*room, seq) for room in rooms.values() for seq in range(3))
        eventually(lambda: proxy.get("/recordings").json()[0]["seconds"] > 0.05)

        stack.replicas[0].process.kill()
        for name in moved:
            with pytest.raises(ConnectionClosed):
                rooms[name][1].until(type="nothing")
        eventually(lambda: proxy.get(f"/rooms/{moved[0]}").status_code == 200)
        rooms |= {name: join(exits, proxy, name, tokens[name]) for name in moved}
        assert all(is_tracking(*room, 3) for room in rooms.values())
        assert len(bvh.parse(proxy.get(f"/rooms/{moved[0]}/recordings/{recording['id']}.bvh").text).rotations) == 3

        stack.replicas[0] = stack.start_replica(0)
        eventually(lambda: "posewire_rooms 0.0" in proxy.get("/metrics").text)
        with proxy.socket(moved[0], "camera", lan=True, token=tokens[moved[0]], **DEMO_HELLO) as camera:
            assert is_tracking(camera, rooms[moved[0]][1], 4)
