"""The sending role."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from posewire_client.connection import DEFAULT_URL, Connection
from posewire_protocol import messages
from posewire_protocol.errors import InputError


class Camera(Connection):
    """Send a room's frames. Keypoints need `layout` and `size` (width, height); images need neither.

    Sending never waits for a pose. The server skips to the newest frame if it falls behind.
    The camera replaces the room's camera of the same `name`, or its unnamed one, and joins any others.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        room: str = messages.DEFAULT_ROOM,
        *,
        name: str | None = None,
        layout: str | None = None,
        size: tuple[int, int] | None = None,
        focal_px: float | None = None,
        height_m: float | None = None,
        token: str | None = None,
        certificate: Path | None = None,
    ) -> None:
        width, height = size or (None, None)
        if name is not None:
            messages.checked_camera_name(name)
        hello = messages.Hello(
            version=messages.VERSION,
            camera=name,
            layout=layout,
            width=width,
            height=height,
            focal_px=focal_px,
            person_height_m=height_m,
        )
        self.pose: messages.Pose | None = None  # the newest answer read so far
        self._next_seq = 0
        super().__init__(url, room, "camera", hello, token, certificate)

    def send_image(self, data: bytes, t: float, gravity: messages.Vector | None = None) -> int:
        """Send a JPEG or PNG file's bytes, captured at `t` seconds. Returns the frame's `seq`."""
        return self._send_frame(messages.Image(seq=self._next_seq, t=t, data=data, gravity=gravity))

    def send_keypoints(self, points: ArrayLike, t: float, gravity: messages.Vector | None = None) -> int:
        """Send rows of x, y and confidence, or none if nobody is seen. Returns the frame's `seq`."""
        rows = np.asarray(points, "<f4")
        if rows.size and rows.shape[1:] != (3,):
            raise InputError(f"keypoints must be rows of x, y and confidence, but their shape is {rows.shape}")
        return self._send_frame(messages.Keypoints(seq=self._next_seq, t=t, points=rows.tobytes(), gravity=gravity))

    def follow(self, x: float, y: float) -> None:
        """Choose the person at this place in the pictures: fractions of their width and height, from the top left."""
        self._send(messages.Follow(x=x, y=y))

    def wait(self, timeout: float | None = None) -> messages.Pose:
        """The pose of the last frame sent. Raises TimeoutError if the server is silent for `timeout` seconds."""
        last_seq = self._next_seq - 1
        while self.pose is None or self.pose.seq < last_seq:
            if not self._read(timeout):
                raise TimeoutError(f"no pose for frame {last_seq} within {timeout} s")
        return self.pose

    def _send_frame(self, frame: messages.Image | messages.Keypoints) -> int:
        while self._read(0):  # take in the answers so far, and raise any error among them
            pass
        self._send(frame)
        self._next_seq += 1
        return frame.seq

    def _read(self, timeout: float | None) -> bool:
        message = self._receive(timeout)
        if isinstance(message, messages.Pose):
            self.pose = message
        return message is not None
