"""Receive OSC with oscpy, which shares no code with the library that sends it."""

import socket
from contextlib import contextmanager

from oscpy.parser import read_packet

from helpers.server import PATIENCE_S


class Receiver:
    def __init__(self, udp):
        self.udp, self.address, self.sizes = udp, "{}:{}".format(*udp.getsockname()), []

    def bundle(self):
        """One datagram's messages, as (address, type tags, values)."""
        data = self.udp.recv(65536)
        self.sizes.append(len(data))
        assert data.startswith(b"#bundle")
        return [(address.decode(), tags.decode(), values) for address, tags, values, _ in read_packet(data)]

    def values(self):
        return {address: values for address, _, values in self.bundle()}


@contextmanager
def receiving():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE_S)
        yield Receiver(udp)
