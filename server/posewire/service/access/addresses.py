"""This computer's names, and the addresses at which phones and headsets can reach it."""

import ipaddress
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import ifaddr

from posewire.service.state import read_json, write_json
from posewire_protocol.errors import InputError

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_VIRTUAL = re.compile(
    r"docker|veth|br-|virbr|bridge|vmnet|vmware|vbox|virtual|wsl|tailscale|zerotier|tun|tap|wg|vpn", re.I
)
_HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?")
_ANNOUNCED = "public-url.json"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def own_addresses() -> list[str]:
    """IPv4 addresses, the one likeliest to be on the WiFi first."""
    ranked = [
        (bool(_VIRTUAL.search(adapter.nice_name)), not ip.ip.startswith("192.168."), not address.is_private, ip.ip)
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if isinstance(ip.ip, str)
        and not ((address := ipaddress.ip_address(ip.ip)).is_loopback or address.is_link_local)
    ]
    return [rank[-1] for rank in sorted(ranked)]


def url_of(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def checked_public_url(text: str, port: int) -> str:
    """From a whole https address, or a bare host, which is taken to listen on `port`."""
    try:
        parts = urlsplit(text.strip() if "://" in text else f"https://{text.strip()}")
        host, given = parts.hostname or "", parts.port
        if not _HOST_NAME.fullmatch(host):
            ipaddress.ip_address(host)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme != "https" or parts.path.strip("/") or parts.query or parts.username:
        raise InputError(f"--public-url must be like https://192.168.1.20:8443, not {text}")
    return url_of("https", host, given or (443 if "://" in text else port)).removesuffix(":443")


def announce(state_dir: Path, public_url: str) -> None:
    """Tell replicas, which see only a container's addresses, where they are reached."""
    write_json(state_dir / _ANNOUNCED, public_url)


def announced(state_dir: Path) -> str | None:
    return read_json(state_dir / _ANNOUNCED)


class Addresses:
    """Where the HTTPS listener is. `refresh` looks again, since a laptop moves between networks."""

    def __init__(self, host: str, port: int | None, public_url: str | None) -> None:
        self._host, self._port, self._public_url = host, port, public_url
        self.refresh()

    def refresh(self) -> None:
        own, name = own_addresses(), socket.gethostname().lower()
        names = [name, f"{name.removesuffix('.local')}.local"] if _HOST_NAME.fullmatch(name) else []
        hosts = (own or ["127.0.0.1"]) if self._host in ("0.0.0.0", "::") else [self._host]
        self.urls = [url_of("https", host, self._port) for host in hosts] if self._port else []
        self.certified = [*hosts, *names, *LOOPBACK_NAMES]  # what the certificate must name
        if self._public_url:
            self.urls = [self._public_url] * bool(self._port)
            self.certified = [urlsplit(self._public_url).hostname or "", *LOOPBACK_NAMES]
        self.accepted = {*self.certified, *hosts, *own, *names}  # in a Host header
