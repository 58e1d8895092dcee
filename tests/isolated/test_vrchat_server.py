"""A real server, a camera's socket, and a stand-in for VRChat."""

import itertools
import json
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from helpers.namespace import OUR_VPN_ADDRESS, OUR_WIFI_ADDRESS, QUEST, capturing
from helpers.osc import change_outputs, output_status, receiving, send_frame
from helpers.scenes import DEMO_HELLO, knee_degrees, perform
from helpers.server import eventually, running_server
from helpers.vrchat import running_vrchat
from posewire_protocol import devices, skeleton

ON_THE_WIFI = ("--lan-host", OUR_WIFI_ADDRESS)


def wait_for_targets(server, **targets):
    eventually(lambda: server.get("/rooms/main").json()["sending_to"] == targets)


def trackers_in(values):
    return {address.split("/")[3] for address in values}


def test_the_command_line_switches_vrchat_on_and_no_lan_keeps_mdns_on_loopback():
    with capturing() as packets, running_vrchat(QUEST) as quest:
        options = ("--vrchat-address", quest.trackers.address, "--vrchat-trackers", "Feet, chest")
        with running_server(*options) as server, server.socket("main", "camera", **DEMO_HELLO) as camera:
            wait_for_targets(server, vrchat=quest.trackers.address)
            quest.ask()
            x, y, z = send_frame(camera)["root"]
            got = quest.trackers.values()
            assert "--no-lan" in output_status(server, "main")["vrchat_return"]["message"]
    assert trackers_in(got) == {"1", "2", "3", "6", "head"}
    assert_allclose(got["/tracking/trackers/1/position"], (-x, y, z), atol=1e-5)
    assert {packet.source for packet in packets if packet.port == 5353} == {"127.0.0.1", QUEST}
    assert not quest.services


def test_a_picked_quest_is_remembered_and_its_trackers_go_on_without_the_camera(tmp_path):
    options = ("--vrchat", "--state-dir", tmp_path, *ON_THE_WIFI)
    with running_vrchat(QUEST, announced="127.0.0.1") as quest:
        with running_server(*options, lan=True) as server, server.socket("main", "camera", **DEMO_HELLO) as camera:
            found = eventually(lambda: output_status(server, "main")["vrchats_elsewhere"])
            assert found == [quest.trackers.address]
            assert "until you pick it" in output_status(server, "main")["vrchat"]["message"]
            send_frame(camera)
            assert not quest.trackers.waiting()
            change_outputs(server, "main", vrchat={"address": found[0]})
        eventually(lambda: not quest.services)
        quest.subscriber = None

        with running_server(*options, lan=True) as server, ExitStack() as headset:
            with server.socket("main", "camera", **DEMO_HELLO) as camera:
                eventually(lambda: quest.subscriber)
                wait_for_targets(server, vrchat=quest.trackers.address)
                status = output_status(server, "main")
                assert (status["vrchat"]["sending"], status["vrchat_return"]["receiving"]) == (False, False)
                assert "Allow Sending Head and Wrist VR Tracking OSC Data" in status["vrchat_return"]["message"]
                assert f"UDP port {quest.subscriber[1]}" in status["vrchat_return"]["message"]

                headset.enter_context(quest.worn())
                frames = itertools.count()
                eventually(lambda: send_frame(camera, next(frames))["fused"])
            eventually(lambda: not server.get("/rooms/main").json()["camera"])

            quest.trackers.waiting()
            for _ in range(10):
                assert "/tracking/trackers/head/position" in quest.trackers.values()
            eventually(lambda: output_status(server, "main")["vrchat"]["sending"])
            eventually(lambda: output_status(server, "main")["vrchat_return"]["receiving"])

            change_outputs(server, "main", vrchat={"on": False})
            eventually(lambda: "posewire_rooms 0.0" in server.get("/metrics").text)


def test_a_standing_person_has_straight_knees_though_vrchats_heights_are_20_cm_low():
    floor_m = -0.2
    standing = perform(np.zeros(1))
    points = standing.film()[0][0].tolist()
    eyes = standing.joints[0, skeleton.JOINTS.index("Head")] + devices.MOUNT_OFFSETS_M[0]
    with (
        running_vrchat(QUEST) as quest,
        running_server("--vrchat-address", quest.trackers.address, "--height", 1.7, *ON_THE_WIFI, lan=True) as server,
        server.socket("main", "camera", layout="coco17", width=1280, height=720, focal_px=1000) as camera,
    ):
        eventually(lambda: quest.subscriber)
        with quest.worn(head=(0, eyes[1] + floor_m, 0, 0, 0, 0)):
            frames = itertools.count()

            def next_pose():
                quest.trackers.waiting()
                seq = next(frames)
                camera.send(type="keypoints", seq=seq, t=time.monotonic(), points=points)
                return camera.until(type="pose", seq=seq)

            eventually(lambda: next_pose() and server.get("/rooms/main").json()["fusion"] == "aligned")
            for _ in range(30):
                time.sleep(1 / 30)
                pose = next_pose()
            trackers = quest.trackers.values()

    assert pose["fused"]
    assert np.abs(knee_degrees(np.frombuffer(pose["rotations"], "<f4").reshape(-1, 4))).max() < 20
    assert pose["root"][1] == pytest.approx(standing.joints[0, 0, 1], abs=0.04)  # for viewers, the floor is at 0
    for foot in "23":
        height_m = trackers[f"/tracking/trackers/{foot}/position"][1]
        assert height_m == pytest.approx(floor_m + skeleton.ANKLE_HEIGHT, abs=0.04)


def test_a_room_file_as_first_released_works_and_under_compose_its_targets_are_the_containers_host(tmp_path):
    replica = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]["replica"]
    assert replica["extra_hosts"] == [f"{replica['environment']['POSEWIRE_CONTAINER_HOST']}:host-gateway"]
    outputs = {"vrchat": {"address": None, "trackers": ["chest"]}, "vmc": {"address": "127.0.0.1:39539"}}
    (tmp_path / "rooms").mkdir()
    (tmp_path / "rooms" / f"{b'main'.hex()}.json").write_text(json.dumps({"height_m": None, "outputs": outputs}))

    host = OUR_VPN_ADDRESS  # stands for what Docker resolves that name to
    with (
        receiving(host, 9000) as vrchat,
        receiving(host, 39539) as program,
        running_server("--state-dir", tmp_path, env={"POSEWIRE_CONTAINER_HOST": host}) as server,
        server.socket("main", "camera", **DEMO_HELLO) as camera,
    ):
        wait_for_targets(server, vrchat=vrchat.address, vmc=program.address)
        send_frame(camera)
        assert trackers_in(vrchat.values()) == {"6", "head"}
        assert program.values()["/VMC/Ext/OK"] == [1]
        assert "container" in output_status(server, "main")["vrchat_return"]["message"]

        status = change_outputs(server, "main", vrchat={"on": False})
        assert status["outputs"] == {"vmc": outputs["vmc"]}
        assert status["output_status"]["settings"]["vrchat"] == {"trackers": ["chest"]}
