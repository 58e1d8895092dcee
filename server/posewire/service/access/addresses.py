"""This computer's names, and the addresses at which phones and headsets can reach it."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import ifaddr
from pydantic import RootModel

from posewire.service.state import read_model, write_json
from posewire_protocol.errors import InputError

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_EVERY_INTERFACE = ("0.0.0.0", "::")
_HTTPS_PORT = 443
_VIRTUAL_ADAPTER = re.compile(
    "docker|podman|lxc|lxd|veth|br-|virbr|bridge|vmnet|vmware|vbox|virtual|wsl"  # containers and virtual machines
    "|vpn|tun|tap|ppp|ipsec|wg|wireguard|tailscale|zerotier|^zt|hamachi|nordlynx",  # VPNs
    re.IGNORECASE,
)
_HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?")
_ANNOUNCED_URL_FILE = "public-url.json"


@dataclass(frozen=True)
class OwnAddress:
    ip: str
    is_virtual: bool  # judged by its adapter's name, so some VPNs pass for real networks


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def own_addresses() -> list[OwnAddress]:
    """IPv4 addresses, the one likeliest to be on the WiFi first."""
    found = []
    for adapter in ifaddr.get_adapters():
        is_virtual = _VIRTUAL_ADAPTER.search(adapter.nice_name) is not None
        for assigned in adapter.ips:
            if not isinstance(assigned.ip, str):  # ifaddr gives an IPv6 address as a tuple
                continue
            address = ipaddress.ip_address(assigned.ip)
            if not address.is_loopback and not address.is_link_local:
                found.append(OwnAddress(assigned.ip, is_virtual))
    return sorted(found, key=_rank)


def _rank(address: OwnAddress) -> tuple[bool, bool, bool, str]:
    is_usual_at_home = address.ip.startswith("192.168.")
    is_private = ipaddress.ip_address(address.ip).is_private
    return address.is_virtual, not is_usual_at_home, not is_private, address.ip


def _own_names() -> list[str]:
    """The host name, and the same as mDNS has it."""
    name = socket.gethostname().lower()
    return [name, f"{name.removesuffix('.local')}.local"] if _HOST_NAME.fullmatch(name) else []


def url_of(scheme: str, host: str, port: int) -> str:
    bracketed = f"[{host}]" if ":" in host else host
    return f"{scheme}://{bracketed}:{port}"


def checked_public_url(text: str, port: int) -> str:
    """From a whole https address, or a bare host, which is taken to listen on `port`."""
    refusal = InputError(f"--public-url must be like https://192.168.1.20:8443, not {text}")
    has_scheme = "://" in text
    try:
        parts = urlsplit(text.strip() if has_scheme else f"https://{text.strip()}")
        host = parts.hostname or ""
        port = parts.port or (_HTTPS_PORT if has_scheme else port)
        if not _HOST_NAME.fullmatch(host):
            ipaddress.ip_address(host)
    except ValueError:
        raise refusal from None
    if parts.scheme != "https" or parts.path.strip("/") or parts.query or parts.username:
        raise refusal
    return url_of("https", host, port).removesuffix(f":{_HTTPS_PORT}")


def announce(state_dir: Path, public_url: str) -> None:
    """Tell replicas, which see only a container's addresses, where they are reached."""
    write_json(state_dir / _ANNOUNCED_URL_FILE, public_url)


def announced(state_dir: Path) -> str | None:
    stored = read_model(state_dir / _ANNOUNCED_URL_FILE, RootModel[str])
    return stored.root if stored else None


class Addresses:
    """Where the HTTPS listener is. It has no `port` if it is switched off."""

    urls: list[str]  # for phones and headsets, the likeliest first
    certificate_names: list[str]  # for a new certificate, the likeliest first
    accepted_hosts: set[str]  # in a Host header

    def __init__(self, host: str, port: int | None, public_url: str | None) -> None:
        self._host = host
        self._port = port
        self._public_url = public_url
        self.refresh()

    def refresh(self) -> None:
        """Look again, since a laptop moves between networks."""
        own = own_addresses()
        own_ips = [address.ip for address in own]
        own_names = _own_names()
        listening_on = (own_ips or ["127.0.0.1"]) if self._host in _EVERY_INTERFACE else [self._host]
        self._physical_ips = [address.ip for address in own if not address.is_virtual]

        if self._public_url:
            self.certificate_names = [urlsplit(self._public_url).hostname or "", *LOOPBACK_NAMES]
        else:
            self.certificate_names = [*listening_on, *own_names, *LOOPBACK_NAMES]
        self.accepted_hosts = {*self.certificate_names, *listening_on, *own_ips, *own_names}

        if self._port is None:
            self.urls = []
        elif self._public_url:
            self.urls = [self._public_url]
        else:
            self.urls = [url_of("https", host, self._port) for host in listening_on]

    def are_covered_by(self, certified: Sequence[str]) -> bool:
        """Whether a certificate for these names will do. The first of them is the address that it was made for.

        A new certificate voids the one that phones have installed. So another adapter or host name is no reason for
        one; only an address that the owner gave, or a move to another network.
        """
        likeliest = self.certificate_names[0]
        if likeliest in certified:
            return True
        if self._public_url or self._host not in _EVERY_INTERFACE:
            return False
        is_offline = not self._physical_ips
        has_not_moved = certified[0] in self._physical_ips
        return is_offline or has_not_moved
