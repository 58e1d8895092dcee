"""The cameras that are in a room, and who may join them."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field

from posewire.service.client import Client
from posewire.service.frames import UNNAMED_CAMERA
from posewire.service.timing import FrameRate
from posewire_models.detector.steering import Steering
from posewire_protocol import messages
from posewire_protocol.errors import ProtocolError

_RIG_ID_BYTES = 8


@dataclass(eq=False)
class RoomCamera:
    """A camera that a room has now. What it brought ends with it."""

    client: Client
    name: str  # from its hello, or else `UNNAMED_CAMERA`
    session: str | None
    height_m: float | None  # from its hello
    displaced: str | None = None  # the labels of the cameras that it replaced, other than its own earlier socket
    rate: FrameRate = field(default_factory=FrameRate)
    steering: Steering = field(default_factory=Steering)  # of its detector, once it has one

    @property
    def label(self) -> str:
        """As pages show it."""
        return self.name or self.client.name

    def is_same_as(self, other: "RoomCamera") -> bool:
        """Whether these are two sockets of one camera."""
        if self.name != other.name:
            return False
        device = self.client.device
        other_device = other.client.device
        return self.shares_session(other) or bool(device and other_device and device.id == other_device.id)

    def shares_session(self, other: "RoomCamera") -> bool:
        return self.session is not None and self.session == other.session


class RoomCameras:
    """In the order of joining.

    Cameras that somebody has put to work together are a rig. One that reconnects by itself may rejoin its own rig, even
    on another server, but no other: those cameras may be filming somebody else.
    """

    def __init__(self) -> None:
        self.rig: str | None = None
        self._by_name: dict[str, RoomCamera] = {}

    def __iter__(self) -> Iterator[RoomCamera]:
        return iter(self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    @property
    def height_m(self) -> float | None:
        """That of the last camera to give one."""
        return next((camera.height_m for camera in reversed(self._by_name.values()) if camera.height_m), None)

    def named(self, name: str) -> RoomCamera | None:
        return self._by_name.get(name)

    def join(self, client: Client, hello: messages.Hello) -> tuple[RoomCamera, list[RoomCamera]]:
        """The new camera, and those that it replaced, which have been dismissed.

        The newest camera of a name wins, since a phone that reconnects leaves its old socket half open.
        """
        camera = RoomCamera(client, hello.camera or UNNAMED_CAMERA, hello.session, hello.person_height_m)
        if hello.resume:
            self._check_may_resume(camera, hello.rig)
        replaced = [other for other in self if other.name == camera.name or (hello.replace_all and not hello.resume)]
        if len(self) - len(replaced) >= messages.MAX_CAMERAS:
            raise ProtocolError("full", f"this room already has {messages.MAX_CAMERAS} cameras; stop or replace one")

        for other in replaced:
            del self._by_name[other.name]
            other.client.dismiss("replaced", _taken_over_by(camera))
        if not self._by_name:
            self.rig = (hello.rig if hello.resume else None) or secrets.token_hex(_RIG_ID_BYTES)
        self._by_name[camera.name] = camera
        camera.displaced = ", ".join(other.label for other in replaced if not other.is_same_as(camera)) or None
        return camera, replaced

    def leave(self, camera: RoomCamera) -> bool:
        """Says whether it was still here."""
        is_here = self.named(camera.name) is camera
        if is_here:
            del self._by_name[camera.name]
        return is_here

    def _check_may_resume(self, camera: RoomCamera, rig: str | None) -> None:
        if namesake := self.named(camera.name):
            if not namesake.shares_session(camera):
                raise ProtocolError("replaced", _taken_over_by(namesake))
        elif self._by_name and rig != self.rig:
            raise ProtocolError("replaced", _taken_over_by(next(iter(self))))


def _taken_over_by(camera: RoomCamera) -> str:
    cure = "add this one beside it under its own name, or use another room"
    return f"another camera ({camera.label}) has taken this one's place; {cure}"
