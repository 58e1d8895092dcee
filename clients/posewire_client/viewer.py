"""The receiving role."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from websockets.exceptions import ConnectionClosed

from posewire_client.connection import DEFAULT_URL, Connection
from posewire_protocol import messages
from posewire_protocol.errors import PosewireError, ProtocolError

_SKELETON_WITHIN_S = 10


class Viewer(Connection):
    """Iterate for a room's poses. A loop slower than the camera skips to the newest pose, so it never falls behind."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        room: str = messages.DEFAULT_ROOM,
        *,
        rotations: Literal["quaternion", "bvh"] = "quaternion",
        token: str | None = None,
        certificate: Path | None = None,
    ) -> None:
        hello = messages.Hello(version=messages.VERSION, rotations=rotations)
        super().__init__(url, room, "viewer", hello, token, certificate)
        first = self._receive(_SKELETON_WITHIN_S)
        if not isinstance(first, messages.Skeleton):
            self.close()
            raise ProtocolError("no_skeleton", f"{url} did not answer with a skeleton; is it a Posewire server?")
        self.skeleton = first  # the body that the last pose received belongs to
        self._waiting: tuple[messages.Skeleton, messages.Pose] | None = None
        self._failure: PosewireError | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._read, daemon=True).start()

    def __iter__(self) -> Iterator[messages.Pose]:
        while True:
            yield self.receive()

    def receive(self, timeout: float | None = None) -> messages.Pose:
        """The newest pose not yet returned. Raises TimeoutError if none comes within `timeout` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._failure, timeout)
            if self._waiting is None:
                raise self._failure or TimeoutError(f"no pose within {timeout} s; does the room have a camera?")
            self.skeleton, pose = self._waiting
            self._waiting = None
            return pose

    def send_devices(
        self,
        t: float,
        head: messages.DeviceRow,
        left: messages.DeviceRow | None = None,
        right: messages.DeviceRow | None = None,
    ) -> None:
        """Be the room's headset. Each row is x, y, z and a quaternion in WebXR's `local-floor` space."""
        if self._failure:
            raise self._failure
        with suppress(ConnectionClosed):  # the reading thread learns why
            self._socket.send(messages.encode(messages.Devices(t=t, head=head, left=left, right=right)))

    def _read(self) -> None:
        skeleton = self.skeleton
        try:
            while True:
                message = self._receive(None)
                if isinstance(message, messages.Skeleton):
                    skeleton = message
                elif isinstance(message, messages.Pose):
                    with self._changed:
                        self._waiting = skeleton, message
                        self._changed.notify()
        except PosewireError as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()
