import socket
from datetime import UTC, datetime, timedelta

import ifaddr
import pytest
from cryptography import x509

from posewire.service.access.addresses import Addresses
from posewire.service.access.certificate import ensure_certificate

HOME = {"wlan0": "10.0.0.5"}
OFFICE = {"wlan0": "172.20.1.9"}


@pytest.fixture
def certify(tmp_path, monkeypatch):
    """The certificate after a start on a computer with these adapters."""

    def certify(adapters, days=0, host="0.0.0.0", public_url=None, host_name="desk"):
        found = [ifaddr.Adapter(name, name, [ifaddr.IP(ip, 24, name)]) for name, ip in adapters.items()]
        monkeypatch.setattr(ifaddr, "get_adapters", lambda: found)
        monkeypatch.setattr(socket, "gethostname", lambda: host_name)
        now = datetime.now(UTC) + timedelta(days=days)
        path = ensure_certificate(tmp_path, Addresses(host, 8443, public_url), now)
        return x509.load_pem_x509_certificate(path.read_bytes())

    return certify


def names_in(certificate):
    return list(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)


def test_it_meets_apples_rules_and_is_renewed_a_month_before_it_ends(certify):
    first = certify(HOME)
    assert [type(name) for name in names_in(first)[:2]] == [x509.IPAddress, x509.DNSName]
    assert x509.ExtendedKeyUsageOID.SERVER_AUTH in first.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert (first.public_key().key_size, first.signature_hash_algorithm.name) == (2048, "sha256")
    assert first.not_valid_after_utc - first.not_valid_before_utc <= timedelta(days=397)
    assert certify(HOME, days=300) == first
    assert certify(HOME, days=380) != first


def test_no_new_adapter_or_host_name_voids_it(certify):
    installed = certify(HOME)
    assert certify(HOME | {"utun4": "100.64.0.7"}) == installed
    assert certify(HOME | {"Hyper-V Virtual Ethernet Adapter": "192.168.80.1"}) == installed
    assert certify(HOME | {"Ethernet 3": "192.168.200.2"}) == installed  # a VPN that passes for a real network
    assert certify(HOME, host_name="desk.vpn.example.test") == installed
    assert certify({"docker0": "172.17.0.1"}) == installed  # the WiFi has dropped
    assert certify({}) == installed


def test_it_follows_the_computer_to_another_network_and_then_serves_both(certify):
    bridge = {"docker0": "172.17.0.1"}  # stays the same everywhere, so it is no sign of where we are
    offline = certify(bridge)
    at_home = certify(HOME | bridge)
    at_the_office = certify(OFFICE | bridge)
    assert len({offline, at_home, at_the_office}) == 3
    assert certify(HOME | bridge) == at_the_office


def test_an_address_that_the_owner_gives_is_always_named(certify):
    adapters = HOME | {"tailscale0": "100.64.0.7"}
    certify(HOME)
    assert str(names_in(certify(adapters, host="100.64.0.7"))[0].value) == "100.64.0.7"
    assert names_in(certify(adapters, public_url="https://vr.example.test"))[0].value == "vr.example.test"


def test_a_lost_or_stale_authority_file_is_restored_from_the_chain(certify, tmp_path):
    installed = certify(HOME)
    (tmp_path / "certificate.crt").write_bytes(b"")
    assert certify(HOME) == installed
    installed.verify_directly_issued_by(x509.load_pem_x509_certificate((tmp_path / "certificate.crt").read_bytes()))
