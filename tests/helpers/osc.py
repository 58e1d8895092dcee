"""Receive OSC with oscpy, which shares no code with the library that sends it."""

import select
import socket
from contextlib import contextmanager

import numpy as np
from oscpy.parser import read_packet

from helpers.scenes import DEMO
from helpers.server import PATIENCE_S

ROOT = np.array([0.5, 0.9, 2.0])
REST = np.tile([0.0, 0, 0, 1], (22, 1))
TURNED = np.vstack([(0.144878, 0.268536, 0.127679, 0.943714), REST[1:]])  # BVH's Z 10, X 20, Y 30 degrees


class Receiver:
    def __init__(self, udp):
        self.udp = udp
        self.address = "{}:{}".format(*udp.getsockname())
        self.sizes = []

    def bundle(self):
        """One datagram's messages, as (address, type tags, values)."""
        data = self.udp.recv(65536)
        self.sizes.append(len(data))
        assert data.startswith(b"#bundle")
        return [(address.decode(), tags.decode(), values) for address, tags, values, _ in read_packet(data)]

    def values(self):
        return {address: values for address, _, values in self.bundle()}

    def waiting(self):
        """The messages of each datagram that has arrived and not been read."""
        bundles = []
        while select.select([self.udp], [], [], 0)[0]:
            bundles.append(self.bundle())
        return bundles


@contextmanager
def receiving(host="127.0.0.1", port=0):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((host, port))
        udp.settimeout(PATIENCE_S)
        yield Receiver(udp)


def send_frame(camera, seq=0):
    """The demo's first frame, by a camera's socket. Returns its pose."""
    camera.send(type="keypoints", seq=seq, t=seq / 30, points=DEMO["keypoints"][0])
    return camera.until(type="pose", seq=seq)


def output_status(server, room):
    return server.get(f"/rooms/{room}").json()["output_status"]


def change_outputs(server, room, **changes):
    answer = server.request("PATCH", f"/rooms/{room}/outputs", json=changes)
    assert answer.status_code == 200, answer.text
    return answer.json()
