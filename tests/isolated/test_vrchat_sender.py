import queue
import subprocess
import time
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from zeroconf import ServiceBrowser, ServiceInfo, Zeroconf

from helpers.namespace import HOUSEMATE, OUR_VPN_ADDRESS, OUR_WIFI_ADDRESS, QUEST, capturing
from helpers.osc import REST, ROOT, TURNED, receiving
from helpers.server import PATIENCE_S, eventually
from helpers.vrchat import OSC, OSCQUERY, TrackerSpace, running_vrchat
from posewire_client import mdns, vrchat_discovery
from posewire_client import vrchat as vrchat_module
from posewire_client.vrchat import VrchatSender
from posewire_protocol import devices
from posewire_protocol.skeleton import OFFSETS

EVERYWHERE = "0.0.0.0"
HEAD = [0.1, 1.6, 0.0, 0.0, 90.0, 0.0]


@pytest.fixture(autouse=True)
def quick_discovery(monkeypatch):
    monkeypatch.setattr(vrchat_discovery, "_QUESTION_INTERVAL_S", 0.2)
    monkeypatch.setattr(vrchat_discovery, "_MIN_ANNOUNCEMENT_INTERVAL_S", 0.1)


def ignore(t, rows):
    pass


def test_vrchat_gets_hip_feet_and_head_with_left_on_unitys_left():
    with receiving() as vrchat, VrchatSender(vrchat.address) as sender:
        sender.send(ROOT, REST, OFFSETS)
        got = {address.removeprefix("/tracking/trackers/"): values for address, values in vrchat.values().items()}
    assert set(got) == {f"{n}/{part}" for n in (1, 2, 3, "head") for part in ("position", "rotation")}
    assert_allclose(got["1/position"], (-0.5, 0.9, 2), atol=1e-6)
    assert_allclose(got["2/position"], (-0.588, 0.075, 2), atol=1e-6)  # facing Unity's +Z, left is -X
    assert_allclose(got["3/position"], (-0.412, 0.075, 2), atol=1e-6)


def test_eight_trackers_fit_one_datagram_and_have_unitys_euler_angles():
    every_group = ["hip", "feet", "knees", "chest", "elbows"]
    with receiving() as vrchat, VrchatSender(vrchat.address, every_group) as sender:
        sender.send(ROOT, TURNED, OFFSETS)
        messages = vrchat.bundle()
    assert (len(messages), vrchat.sizes) == (18, [1032])
    for address, tags, values in messages:
        assert tags == "fff"
        if address.endswith("rotation"):
            assert_allclose(values, (11.822, -33.754, -19.008), atol=2e-3)


def test_trackers_are_under_the_avatar_before_and_after_poses_change_space(monkeypatch):
    """The person stands still, first in the camera's space, and then at the origin of VRChat's, facing another way."""
    clock = SimpleNamespace(monotonic=lambda: t)
    monkeypatch.setattr(vrchat_module, "time", clock)
    space = TrackerSpace(head=(0, 1.55, 0), yaw_degrees=0)
    askew = np.vstack([Rotation.from_euler("Y", 70, degrees=True).as_quat(), REST[1:]])
    errors = []
    with receiving() as vrchat, VrchatSender(vrchat.address) as sender:
        for frame in range(60):
            t = frame / 30
            if frame == 15:
                sender.realign()
            root, rotations = (ROOT, askew) if frame < 15 else (np.array([0, 0.9, 0]), REST)
            sender.send(root, rotations, OFFSETS)
            values = vrchat.values()
            assert "/tracking/trackers/head/position" in values
            errors.append(np.linalg.norm(space.place(values, t)["2"] - (-0.088, 0.075, 0)))
    assert max(errors[:15] + errors[30:]) < 0.001
    assert "/tracking/trackers/head/rotation" in values


@pytest.mark.parametrize("announced", ["127.0.0.1", "172.28.0.1"], ids=["loopback", "WSL"])
def test_a_vrchat_elsewhere_is_listed_where_it_really_is_and_gets_nothing(announced):
    with (
        running_vrchat(HOUSEMATE, announced) as housemate,
        VrchatSender(on_devices=ignore, lan_host=EVERYWHERE) as sender,
    ):
        assert eventually(lambda: sender.found_elsewhere) == [(HOUSEMATE, housemate.port)]
        sender.send(ROOT, REST, OFFSETS)
        assert sender.target == ("127.0.0.1", 9000)
        assert not housemate.trackers.waiting()
        assert not housemate.services


def test_the_vrchat_on_this_computer_is_used_unasked_and_returns_its_poses():
    returned = queue.Queue()
    with (
        running_vrchat(announced=OUR_VPN_ADDRESS) as vrchat,
        VrchatSender(on_devices=lambda t, rows: returned.put(rows), lan_host=EVERYWHERE) as sender,
    ):
        eventually(lambda: sender.target == ("127.0.0.1", vrchat.port))
        sender.send(ROOT, REST, OFFSETS)
        assert "/tracking/trackers/1/position" in vrchat.trackers.values()
        assert eventually(lambda: vrchat.subscriber) == ("127.0.0.1", 8444)
        vrchat.trackers.udp.sendto(b"junk", vrchat.subscriber)
        vrchat.return_poses(head=[1.0, 2.0])
        vrchat.return_poses(leftwrist=[-0.3, 1.0, 0.2, 0, 0, 0], head=HEAD)
        rows = returned.get(timeout=PATIENCE_S)
    positions, rotations = devices.joints_from_rows(rows)
    assert_allclose(rows[0, :3], (-0.1, 1.6, 0), atol=1e-6)
    assert_allclose(rotations[0][:, 2], (-1, 0, 0), atol=1e-6)  # turned to Unity's +X, which is our -X
    assert_allclose(positions[1], (0.3, 1, 0.2), atol=1e-6)
    assert np.isnan(rows[2]).all()


def test_a_picked_quest_is_told_only_the_address_that_faces_it_and_a_housemate_is_not_heard():
    returned = queue.Queue()
    with running_vrchat(QUEST) as quest, running_vrchat(HOUSEMATE) as housemate:
        with VrchatSender(quest.trackers.address, ["hip"], lambda t, rows: returned.put(rows), EVERYWHERE):
            assert eventually(lambda: quest.subscriber) == (OUR_WIFI_ADDRESS, 8444)
            eventually(lambda: len(housemate.services) == 2)
            assert set(quest.services.values()) == {(OUR_WIFI_ADDRESS, 8444)}

            housemate.subscriber = quest.subscriber
            housemate.return_poses(head=[5, 5, 5, 0, 0, 0])
            quest.return_poses(head=HEAD)
            assert_allclose(returned.get(timeout=PATIENCE_S)[0, :3], (-0.1, 1.6, 0), atol=1e-6)
        eventually(lambda: not quest.services)


def test_a_vrchat_that_starts_later_is_found_and_one_that_leaves_is_forgotten(monkeypatch):
    with VrchatSender(QUEST, on_devices=ignore, lan_host=OUR_WIFI_ADDRESS) as sender:
        with running_vrchat(QUEST) as quest:
            eventually(lambda: quest.subscriber and sender.found_elsewhere)
            eventually(lambda: quest.say_goodbye() or not sender.found_elsewhere)
            eventually(lambda: sender.found_elsewhere)
        monkeypatch.setattr(vrchat_discovery, "_FORGET_AFTER_S", 0.1)  # this time it says no goodbye
        eventually(lambda: not sender.found_elsewhere)


def test_the_announced_address_follows_this_computers():
    with VrchatSender("10.78.0.40", on_devices=ignore, lan_host=EVERYWHERE) as sender:
        assert sender.discovery.server is None
        for address in ("10.78.0.1", "10.78.0.2"):
            subprocess.run(["ip", "address", "add", f"{address}/24", "dev", "lo"], check=True)
            try:
                eventually(lambda a=address: (server := sender.discovery.server) and str(server.host) == a)
            finally:
                subprocess.run(["ip", "address", "delete", f"{address}/24", "dev", "lo"], check=True)


def test_damaged_mdns_packets_do_not_stop_discovery():
    service = ServiceInfo(OSC, f"Other.{OSC}", 1, server="other.local.", parsed_addresses=["127.0.0.1"])
    whole = np.frombuffer(mdns.announcement(service).packets()[0], np.uint8)
    random = np.random.default_rng(0)
    with VrchatSender(on_devices=ignore, lan_host=EVERYWHERE) as sender:
        for _ in range(300):
            damaged = np.where(random.random(len(whole)) < 0.04, random.integers(256, size=len(whole)), whole)
            data = damaged.astype(np.uint8).tobytes()[: random.integers(1, 2 * len(whole))]
            mdns.multicast(SimpleNamespace(packets=lambda data=data: [data]), [mdns.LOOPBACK])
        with running_vrchat(QUEST):
            eventually(lambda: sender.found_elsewhere)


def test_an_ordinary_mdns_peer_finds_us_and_is_found():
    names = queue.Queue()
    with Zeroconf(["127.0.0.1"], use_asyncio=False) as peer, VrchatSender(on_devices=ignore) as sender:
        for name, port in (("Mixer", 1), ("VRChat-Client-A1B2C3", 9100)):
            service = ServiceInfo(OSC, f"{name}.{OSC}", port, parsed_addresses=["127.0.0.1"])
            peer.register_service(service, cooperating_responders=True)
        eventually(lambda: sender.target == ("127.0.0.1", 9100))
        ServiceBrowser(peer, OSCQUERY, handlers=[lambda name, **_: names.put(name)])
        ours = peer.get_service_info(OSCQUERY, names.get(timeout=PATIENCE_S))
        assert (ours.parsed_addresses(), ours.port) == (["127.0.0.1"], sender.discovery.server.http_port)


@pytest.mark.parametrize(
    ("lan_host", "used"),
    [
        (None, {"127.0.0.1"}),
        ("127.0.0.1", {"127.0.0.1"}),
        (OUR_VPN_ADDRESS, {"127.0.0.1", OUR_VPN_ADDRESS}),
        (EVERYWHERE, {"127.0.0.1", OUR_VPN_ADDRESS, OUR_WIFI_ADDRESS}),
    ],
)
def test_mdns_keeps_to_the_allowed_interfaces(lan_host, used):
    with capturing() as packets, VrchatSender(on_devices=ignore, lan_host=lan_host):
        eventually(lambda: any(b"Posewire" in packet.data for packet in packets))
    assert {packet.source for packet in packets if packet.port == 5353} == used


def test_the_sender_says_when_nobody_listens_and_loses_no_pose_when_somebody_starts_to(monkeypatch):
    with VrchatSender("9100") as sender:
        eventually(lambda: sender.send(ROOT, REST, OFFSETS) or sender.trouble)
        assert sender.trouble == "Packets go to 127.0.0.1:9100, but no program listens there"
        with receiving(port=9100) as vrchat:
            sender.send(ROOT, REST, OFFSETS)
            assert "/tracking/trackers/1/position" in vrchat.values()
            later = time.monotonic() + 10
            monkeypatch.setattr("posewire_client.osc.time", SimpleNamespace(monotonic=lambda: later))
            assert (sender.trouble, sender.is_sending) == (None, False)
