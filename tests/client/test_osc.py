import queue
import socket

import httpx
import ifaddr
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oscpy.parser import format_bundle
from scipy.spatial.transform import Rotation
from zeroconf import ServiceBrowser, ServiceInfo, Zeroconf

from helpers.osc import receiving
from helpers.server import PATIENCE_S, eventually, run_to_end
from posewire import InputError
from posewire_client.osc import split_address
from posewire_client.vmc import VmcSender
from posewire_client.vrchat import RETURNED, VrchatSender, unity_euler
from posewire_protocol import devices
from posewire_protocol.skeleton import JOINTS, OFFSETS

ROOT, REST = np.array([0.5, 0.9, 2.0]), np.tile([0.0, 0, 0, 1], (22, 1))
TURNED = np.vstack([(0.144878, 0.268536, 0.127679, 0.943714), REST[1:]])  # BVH's Z 10, X 20, Y 30 degrees
EVERY_SITE = ["hip", "feet", "knees", "chest", "elbows"]


@pytest.fixture
def mdns(monkeypatch):
    """A computer whose only interface is loopback, and an mDNS peer on it."""
    adapters = [adapter for adapter in ifaddr.get_adapters() if any(ip.ip == "127.0.0.1" for ip in adapter.ips)]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: adapters)
    with Zeroconf(["127.0.0.1"], use_asyncio=False) as peer:
        yield peer


def test_vrchat_gets_hip_feet_and_head_with_left_on_unitys_left():
    with receiving() as vrchat, VrchatSender(vrchat.address) as sender:
        sender.send(ROOT, REST, OFFSETS)
        got = {address.removeprefix("/tracking/trackers/"): values for address, values in vrchat.values().items()}
    assert set(got) == {f"{n}/{part}" for n in (1, 2, 3, "head") for part in ("position", "rotation")}
    assert_allclose(got["1/position"], (-0.5, 0.9, 2), atol=1e-6)
    assert_allclose(got["2/position"], (-0.588, 0.075, 2), atol=1e-6)  # facing Unity's +Z, left is -X
    assert_allclose(got["3/position"], (-0.412, 0.075, 2), atol=1e-6)


def test_eight_trackers_fit_one_datagram_and_have_unitys_euler_angles():
    with receiving() as vrchat, VrchatSender(vrchat.address, EVERY_SITE) as sender:
        sender.send(ROOT, TURNED, OFFSETS)
        messages = vrchat.bundle()
    assert (len(messages), vrchat.sizes) == (18, [1032])
    for address, tags, values in messages:
        assert tags == "fff"
        if address.endswith("rotation"):
            assert_allclose(values, (11.822, -33.754, -19.008), atol=2e-3)


@given(st.tuples(*[st.floats(-3.2, 3.2)] * 3))
def test_unitys_euler_angles_compose_to_the_mirrored_rotation(rotvec):
    ours = Rotation.from_rotvec(rotvec)
    theirs = Rotation.from_euler("YXZ", unity_euler(ours.as_matrix())[[1, 0, 2]], degrees=True)
    assert theirs.approx_equal(Rotation.from_quat(ours.as_quat() * (1, -1, -1, 1)), atol=1e-4)


def test_vmc_gets_every_bone_with_real_offsets_in_bundles_that_fit():
    with receiving() as program, VmcSender(program.address) as sender:
        sender.send(ROOT, TURNED, OFFSETS)
        messages = program.bundle() + program.bundle()
    assert max(program.sizes) <= 1472
    heading = [("/VMC/Ext/OK", "i"), ("/VMC/Ext/T", "f"), ("/VMC/Ext/Root/Pos", "sfffffff")]
    assert [message[:2] for message in messages] == heading + [("/VMC/Ext/Bone/Pos", "sfffffff")] * 22
    bones = {values[0].decode(): values[1:] for _, _, values in messages[3:]}
    assert tuple(bones) == JOINTS
    assert_allclose(bones["Hips"], (-0.5, 0.9, 2, 0.144878, -0.268536, -0.127679, 0.943714), atol=1e-6)
    assert_allclose(bones["LeftLowerArm"], (-0.285, 0, 0, 0, 0, 0, 1), atol=1e-6)


@pytest.mark.parametrize("address", ["", "a b", "host:0", "host:70000", "http://host", "host:port", "a..b"])
def test_bad_addresses_are_explained(address):
    with pytest.raises(InputError, match="must be like"):
        split_address(address, 9000)


def test_vrchat_is_found_by_oscquery(mdns):
    with receiving() as vrchat, VrchatSender() as sender:
        for name, port in (("Mixer", 1), ("VRChat-Client-A1B2C3", vrchat.udp.getsockname()[1])):
            info = ServiceInfo("_osc._udp.local.", f"{name}._osc._udp.local.", port, parsed_addresses=["127.0.0.1"])
            mdns.register_service(info, cooperating_responders=True)
        eventually(lambda: sender.status == f"{vrchat.address}, found by OSCQuery")
        sender.send(ROOT, REST, OFFSETS)
        assert "/tracking/trackers/1/position" in vrchat.values()


def test_a_sender_may_be_made_inside_an_event_loop(mdns):
    async def send():
        with receiving() as vrchat, VrchatSender(vrchat.address, on_devices=lambda t, rows: None) as sender:
            sender.send(ROOT, REST, OFFSETS)
            return vrchat.values()

    assert "/tracking/trackers/1/position" in run_to_end(send())


def test_of_two_vrchats_on_other_devices_neither_is_guessed_at(mdns):
    with VrchatSender() as sender:
        for number in (2, 3):
            name, host = f"VRChat-Client-{number}._osc._udp.local.", [f"127.0.0.{number}"]
            mdns.register_service(
                ServiceInfo("_osc._udp.local.", name, 9000, parsed_addresses=host), cooperating_responders=True
            )
        eventually(lambda: "2 devices" in sender.status)
        assert sender.target is None


def test_vrchat_can_discover_where_to_return_its_head_and_wrists(mdns):
    names, returned = queue.Queue(), queue.Queue()
    ServiceBrowser(mdns, "_oscjson._tcp.local.", handlers=[lambda name, **_: names.put(name)])
    with receiving() as vrchat, VrchatSender(vrchat.address, on_devices=lambda t, rows: returned.put(rows)) as sender:
        info = mdns.get_service_info("_oscjson._tcp.local.", names.get(timeout=PATIENCE_S))
        with httpx.Client(base_url=f"http://127.0.0.1:{info.port}", trust_env=False) as query:
            host, tree = query.get("/?HOST_INFO").json(), query.get("/").json()
        assert (
            tree["CONTENTS"]["tracking"]["CONTENTS"]["vrsystem"]["CONTENTS"]["head"]["CONTENTS"]["pose"]["TYPE"]
            == "ffffff"
        )
        poses = [(RETURNED[1], [-0.3, 1.0, 0.2, 0.0, 0.0, 0.0]), (RETURNED[0], [0.1, 1.6, 0.0, 0.0, 90.0, 0.0])]
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            for data in (b"junk", format_bundle([(address.encode(), values) for address, values in poses])[0]):
                udp.sendto(data, (host["OSC_IP"], host["OSC_PORT"]))
        rows = returned.get(timeout=PATIENCE_S)
        sender.is_in_its_space = True
        sender.send(ROOT, REST, OFFSETS)
        assert not any("head" in address for address in vrchat.values())
    positions, rotations = devices.joints_from_rows(rows)
    assert_allclose(rows[0, :3], (-0.1, 1.6, 0), atol=1e-6)
    assert_allclose(rotations[0][:, 2], (-1, 0, 0), atol=1e-6)  # turned to Unity's +X, which is our -X
    assert_allclose(positions[1], (0.3, 1, 0.2), atol=1e-6)
    assert np.isnan(rows[2]).all()
