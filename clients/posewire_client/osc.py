"""What the VRChat and VMC senders share: addresses, Unity's frame, and bundles that fit in one datagram."""

import re
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

# Unity's frame is ours with x reversed. The same factors convert either way.
UNITY_POSITION, UNITY_XYZW = (-1, 1, 1), (1, -1, -1, 1)
MAX_DATAGRAM = 1472  # the UDP payload of a 1,500-byte IPv4 packet
_BUNDLE_HEADER, _SIZE_FIELD = 16, 4

Message = tuple[str, Sequence[str | float]]


def split_address(text: str, usual_port: int) -> tuple[str, int]:
    """From HOST or HOST:PORT."""
    parts = re.fullmatch(r"\s*((?:[A-Za-z0-9-]{1,63}\.)*[A-Za-z0-9-]{1,63})(?::([0-9]{1,5}))?\s*", text)
    if not parts or not 0 < int(parts[2] or usual_port) < 2**16:
        raise InputError(f"an address must be like 192.168.1.30 or 192.168.1.30:9000, not {text[:60]!r}")
    return parts[1], int(parts[2] or usual_port)


class OscSender(ABC):
    """A context manager. Sending never waits and never raises; `status` says where packets go, or why they do not."""

    def __init__(self, address: str, usual_port: int) -> None:
        host, port = split_address(address, usual_port)
        try:
            self.target: tuple[str, int] | None = socket.gethostbyname(host), port
        except OSError:
            raise InputError(f"no computer is called {host}; give its IP address") from None
        self._socket, self._trouble = socket.socket(type=socket.SOCK_DGRAM), ""
        self._socket.setblocking(False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    @property
    def status(self) -> str:
        return "{}:{}".format(*self.target) + self._trouble if self.target else "Nowhere"

    def send(self, root: Array, rotations: Array, offsets: Array) -> None:
        """One pose: the hips' position, local quaternions (22, 4), and the skeleton's offsets (22, 3)."""
        bundles: list[OscBundleBuilder] = []
        size = MAX_DATAGRAM
        for address, values in self._messages(root, rotations, offsets):
            message = build_msg(address, list(values))
            if size + _SIZE_FIELD + message.size > MAX_DATAGRAM:
                bundles.append(OscBundleBuilder(IMMEDIATELY))
                size = _BUNDLE_HEADER
            bundles[-1].add_content(message)
            size += _SIZE_FIELD + message.size
        try:
            if target := self.target:  # read once, since discovery changes it from another thread
                for bundle in bundles:
                    self._socket.sendto(bundle.build().dgram, target)
            self._trouble = ""
        except OSError as error:
            self._trouble = f" cannot be reached ({error.strerror})"

    @abstractmethod
    def _messages(self, root: Array, rotations: Array, offsets: Array) -> Iterable[Message]: ...
