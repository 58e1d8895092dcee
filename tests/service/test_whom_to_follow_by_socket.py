"""A tap and a headset reach a camera's detector through real sockets."""

import itertools
import time

import cv2
import numpy as np
import pytest

from helpers.server import eventually
from helpers.two_people import Actor, Scene, sitting_man, squatting_woman


@pytest.fixture(scope="module")
def scene(videos):
    return Scene(near=Actor(sitting_man(videos), 0, 470), far=Actor(squatting_woman(videos), 650, 300))


class Phone:
    """Films the scene in real time."""

    def __init__(self, socket, scene):
        self._socket = socket
        self._scene = scene
        self._started = time.monotonic()
        self._numbers = itertools.count()

    @property
    def t(self):
        return time.monotonic() - self._started

    def followed(self):
        t = self.t
        seq = next(self._numbers)
        self._socket.send(type="image", seq=seq, t=t, data=cv2.imencode(".jpg", self._scene.picture(t))[1].tobytes())
        keypoints = self._socket.until(type="pose", seq=seq).get("keypoints")
        return self._scene.who(np.frombuffer(keypoints, "<f4").reshape(-1, 3), t) if keypoints else None


def test_a_tap_chooses_the_person(server, room, scene):
    with server.socket(room, "camera", want_keypoints=True) as socket:
        phone = Phone(socket, scene)
        assert eventually(phone.followed) == "near"
        x, y = scene.actors["far"].tap(phone.t)
        socket.send(type="follow", x=x, y=y)
        assert [phone.followed() for _ in range(8)][-1] == "far"


def test_a_headset_chooses_its_wearer(server, room, scene):
    with (
        server.socket(room, "camera", want_keypoints=True) as socket,
        server.socket(room, "viewer", options={"max_queue": None}) as headset,
    ):
        phone = Phone(socket, scene)
        assert eventually(phone.followed) == "near"

        def follows_wearer():
            head, left, right = scene.actors["far"].devices(phone.t).tolist()
            headset.send(type="devices", t=1000 + phone.t, head=head, left=left, right=right)
            return phone.followed() == "far"

        assert eventually(follows_wearer)
