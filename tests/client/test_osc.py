"""VMC, and what it shares with VRChat's output, whose own tests are in tests/isolated."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from helpers.osc import ROOT, TURNED, receiving
from posewire import InputError
from posewire_client import unity
from posewire_client.osc import parse_address
from posewire_client.vmc import VmcSender
from posewire_protocol.skeleton import JOINTS, OFFSETS


@given(st.tuples(*[st.floats(-3.2, 3.2)] * 3))
def test_unitys_euler_angles_compose_to_the_mirrored_rotation_and_convert_back(rotvec):
    ours = Rotation.from_rotvec(rotvec)
    degrees = unity.degrees_from_matrix(ours.as_matrix())
    theirs = Rotation.from_euler("YXZ", degrees[[1, 0, 2]], degrees=True)
    assert theirs.approx_equal(Rotation.from_quat(ours.as_quat() * (1, -1, -1, 1)), atol=1e-4)
    assert_allclose(unity.matrix_from_degrees(degrees), ours.as_matrix(), atol=1e-4)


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


@pytest.mark.parametrize(
    ("address", "meant"),
    [
        ("39539", ("127.0.0.1", 39539)),
        (" :9100 ", ("127.0.0.1", 9100)),
        ("192.168.1.30", ("192.168.1.30", 9000)),
        ("quest-3.local:9001", ("quest-3.local", 9001)),
    ],
)
def test_an_address_is_a_host_or_a_port_or_both(address, meant):
    assert parse_address(address, 9000) == meant


@pytest.mark.parametrize("address", ["", "a b", "0", "host:0", "host:70000", "http://host", "host:port", "a..b"])
def test_bad_addresses_are_explained(address):
    with pytest.raises(InputError, match="must be like"):
        parse_address(address, 9000)


@pytest.mark.parametrize("host", ["395390", "39539:1", "192.168.1", "192.168.1.010", "192.168.1.300", "0x7f"])
def test_numbers_that_the_resolver_would_take_for_some_other_host_are_refused(host):
    with pytest.raises(InputError, match="must be like"):
        parse_address(host, 9000)
