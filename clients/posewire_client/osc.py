"""What the VRChat and VMC senders share: addresses, and sending OSC bundles that each fit in one datagram."""

import math
import re
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address
from typing import NamedTuple, Self

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

THIS_COMPUTER = "127.0.0.1"
MAX_DATAGRAM_BYTES = 1472  # the UDP payload of a 1,500-byte IPv4 packet
_BUNDLE_HEADER_BYTES = 16
_SIZE_FIELD_BYTES = 4  # before each message in a bundle
_MAX_PORT = 65535
_SENDING_MEMORY_S = 1.0  # longer than any gap between a working camera's frames
_REFUSAL_MEMORY_S = 2.5  # another computer reports a closed port only about once a second

_PORT_ALONE = re.compile(r":?(?P<port>[0-9]{1,5})")
_HOST_AND_PORT = re.compile(r"(?P<host>(?:[A-Za-z0-9-]{1,63}\.)*[A-Za-z0-9-]{1,63})(?::(?P<port>[0-9]{1,5}))?")
_ENDS_IN_A_NUMBER = re.compile(r"(.*\.)?([0-9]+|0x[0-9a-f]*)", re.IGNORECASE)

OscMessage = tuple[str, Sequence[str | float]]  # an address pattern and its values


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_address(text: str, usual_port: int) -> Endpoint:
    """From HOST, HOST:PORT, or a PORT on this computer."""
    if parts := _PORT_ALONE.fullmatch(text.strip()) or _HOST_AND_PORT.fullmatch(text.strip()):
        host = parts.groupdict().get("host", THIS_COMPUTER)
        port = int(parts["port"] or usual_port)
        if _is_host(host) and 1 <= port <= _MAX_PORT:
            return Endpoint(host, port)
    raise InputError(
        f"an address must be like 192.168.1.30, 192.168.1.30:{usual_port} or the port alone, not {text[:60]!r}"
    )


def _is_host(host: str) -> bool:
    """The resolver takes 192.168.1 for 192.168.0.1, and 010 for 8, so numbers must be a whole, plain IP address."""
    if not _ENDS_IN_A_NUMBER.fullmatch(host):
        return True
    try:
        IPv4Address(host)
    except ValueError:
        return False
    return True


def resolve(address: str, usual_port: int) -> Endpoint:
    """As `parse_address`, with a name looked up, which may take seconds."""
    host, port = parse_address(address, usual_port)
    try:
        return Endpoint(socket.gethostbyname(host), port)
    except OSError:
        raise InputError(f"no computer is called {host}; give its IP address") from None


def _datagrams(messages: Iterable[OscMessage]) -> list[bytes]:
    bundles: list[OscBundleBuilder] = []
    free_bytes = 0
    for address, values in messages:
        message = build_msg(address, list(values))
        needed_bytes = _SIZE_FIELD_BYTES + message.size
        if needed_bytes > free_bytes:
            bundles.append(OscBundleBuilder(IMMEDIATELY))
            free_bytes = MAX_DATAGRAM_BYTES - _BUNDLE_HEADER_BYTES
        bundles[-1].add_content(message)
        free_bytes -= needed_bytes
    return [bundle.build().dgram for bundle in bundles]


class OscSender(ABC):
    """A context manager. Sending never waits and never raises: see `is_sending` and `trouble`."""

    def __init__(self, target: Endpoint) -> None:
        self._target = target
        self._socket: socket.socket | None = None
        self._connected_to: Endpoint | None = None
        self._error: OSError | None = None
        self._sent_at = -math.inf
        self._refused_at = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._disconnect()

    @property
    def target(self) -> Endpoint:
        return self._target

    @property
    def is_sending(self) -> bool:
        return time.monotonic() - self._sent_at < _SENDING_MEMORY_S

    @property
    def trouble(self) -> str | None:
        """Why packets do not arrive at `target`, where the system has told us."""
        if self._error:
            return f"{self.target} cannot be reached ({self._error.strerror})"
        if time.monotonic() - self._refused_at < _REFUSAL_MEMORY_S:
            return f"Packets go to {self.target}, but no program listens there"
        return None

    def send(self, root: Array, rotations: Array, offsets: Array) -> None:
        """One pose: the hips' position, local quaternions (22, 4), and the skeleton's offsets (22, 3)."""
        try:
            connected = self._connect()
            for datagram in _datagrams(self._messages(root, rotations, offsets)):
                self._send_datagram(connected, datagram)
        except OSError as error:
            self._error = error
            self._disconnect()  # a connected socket keeps its own address, which this computer may have lost
        else:
            self._error = None
            self._sent_at = time.monotonic()

    @abstractmethod
    def _messages(self, root: Array, rotations: Array, offsets: Array) -> Iterable[OscMessage]: ...

    def _connect(self) -> socket.socket:
        """Only a connected UDP socket is told that the target's port is closed."""
        target = self.target
        if self._socket is None or target != self._connected_to:
            self._disconnect()
            self._socket = socket.socket(type=socket.SOCK_DGRAM)
            self._socket.setblocking(False)
            self._socket.connect(target)
            self._connected_to = target
        return self._socket

    def _disconnect(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _send_datagram(self, connected: socket.socket, datagram: bytes) -> None:
        for _attempt in range(2):
            try:
                connected.send(datagram)
                return
            except ConnectionError:  # this reports an earlier datagram's fate, and has not sent ours
                self._refused_at = time.monotonic()
