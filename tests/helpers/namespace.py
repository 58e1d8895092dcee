"""A network namespace from which no packet can leave: its only device is loopback.

Loopback also carries two made-up networks there. Linux delivers all of such a network's addresses locally, so a
stand-in for another device binds one that this computer does not list as its own. Every other address is routed to
loopback too, so an attempt to contact anybody can be seen, and reaches nobody.
"""

import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

import ifaddr

OUR_WIFI_ADDRESS = "192.168.77.1"
OUR_VPN_ADDRESS = "10.77.0.1"
QUEST = "192.168.77.40"
HOUSEMATE = "192.168.77.41"

_INSIDE_VARIABLE = "POSEWIRE_TESTS_IN_NAMESPACE"
_SET_UP = f"""
    ip link set lo up
    ip address add {OUR_VPN_ADDRESS}/24 dev lo label lo:vpn
    ip address add {OUR_WIFI_ADDRESS}/24 dev lo label lo:wifi
    ip route add local default dev lo
    ip -6 route add local default dev lo || true
    exec "$@"
"""
_EVERY_PROTOCOL = 0x0003
_IPV4 = 0x0800
_IPV6 = 0x86DD


def is_inside():
    return _INSIDE_VARIABLE in os.environ and OUR_WIFI_ADDRESS in _own_addresses()


def _own_addresses():
    return [address.ip for adapter in ifaddr.get_adapters() for address in adapter.ips]


def run_inside(command, **options):
    """In a new namespace, with no proxy to go through."""
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment[_INSIDE_VARIABLE] = "1"
    environment["PATH"] += ":/usr/sbin:/sbin"
    unshare = ["unshare", "--net"]
    if not _succeeds([*unshare, "true"]):
        unshare.append("--map-root-user")
    command = [*unshare, "sh", "-ec", _SET_UP, "sh", *map(str, command)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, **options)


@cache
def is_possible():
    return sys.platform == "linux" and shutil.which("unshare") is not None and run_inside(["true"]).returncode == 0


def _succeeds(command):
    return subprocess.run(command, capture_output=True).returncode == 0


@dataclass(frozen=True)
class Packet:
    source: str
    destination: str
    port: int | None  # the destination's, for UDP and TCP
    data: bytes


@contextmanager
def capturing():
    """A list that grows by every IP packet sent in the namespace, and is complete when the block ends."""
    packets = []
    stopping = threading.Event()

    def capture():
        while True:
            try:
                data, (_, protocol, direction, *_) = tap.recvfrom(2**16)
            except TimeoutError:
                if stopping.is_set():
                    return
                continue
            if direction == socket.PACKET_OUTGOING and protocol in (_IPV4, _IPV6):
                packets.append(_parsed(data, protocol))

    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_EVERY_PROTOCOL)) as tap:
        tap.settimeout(0.05)
        with suppress(OSError):
            tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**24)
        thread = threading.Thread(target=capture, daemon=True)
        thread.start()
        try:
            yield packets
        finally:
            stopping.set()
            thread.join()


def _parsed(data, protocol):
    if protocol == _IPV4:
        source, destination = socket.inet_ntoa(data[12:16]), socket.inet_ntoa(data[16:20])
        transport = data[9]
        payload = data[4 * (data[0] & 0xF) :]
    else:
        source, destination = (socket.inet_ntop(socket.AF_INET6, data[start : start + 16]) for start in (8, 24))
        transport = data[6]
        payload = data[40:]
    has_ports = transport in (socket.IPPROTO_UDP, socket.IPPROTO_TCP)
    return Packet(source, destination, struct.unpack("!2xH", payload[:4])[0] if has_ports else None, payload)
