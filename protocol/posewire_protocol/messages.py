"""The socket's messages. Each travels as one binary msgpack map; docs/protocol.md explains them."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Any, Literal, Self, get_args

import msgpack
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator, model_validator

from posewire_protocol.arrays import Array
from posewire_protocol.errors import ProtocolError
from posewire_protocol.layouts import layout_name
from posewire_protocol.skeleton import JOINTS

VERSION = 1
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_IMAGE_SIDE = 8192
ROOM_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
MAX_ROOMS, MAX_VIEWERS = 1024, 256
DEFAULT_ROOM, DEFAULT_PORT, DEFAULT_LAN_PORT = "main", 8000, 8443
_MAX_ITEMS = 1024  # in any list or map

Vector = tuple[float, float, float]
DeviceRow = tuple[float, float, float, float, float, float, float]
Pixels = Annotated[int, Field(ge=1, le=100_000)]
FocalLength = Annotated[float, Field(ge=50, le=1e6)]
FrameRate = Annotated[float, Field(ge=0.5, le=2000)]
PersonHeight = Annotated[float, Field(ge=0.5, le=2.8)]
Sequence = Annotated[int, Field(ge=0, lt=2**53)]
Moment = Annotated[float, Field(gt=-1e15, lt=1e15)]
RawBytes = Annotated[bytes, Field(strict=True)]
Coordinate = Annotated[float, Field(allow_inf_nan=True)]  # NaN marks a missing point


class _Message(BaseModel):
    """Unknown fields are ignored, so that either end can add some without a new version."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class Hello(_Message):
    """A client's first message."""

    type: Literal["hello"] = "hello"
    version: int
    focal_px: FocalLength | None = None
    person_height_m: PersonHeight | None = None
    layout: str | None = None
    width: Pixels | None = None
    height: Pixels | None = None
    rotations: Literal["quaternion", "bvh"] = "quaternion"
    want_keypoints: bool = False

    @field_validator("layout")
    @classmethod
    def _known_layout(cls, layout: str | None) -> str | None:
        return layout if layout is None else layout_name(layout)

    @model_validator(mode="after")
    def _layout_has_size(self) -> Self:
        if self.layout and not (self.width and self.height):
            raise ValueError("a layout needs the picture's width and height with it")
        return self


class _Frame(_Message):
    seq: Sequence
    t: Moment
    gravity: Vector | None = None
    round_trip_ms: Annotated[float, Field(ge=0, le=1e6)] | None = None


class Image(_Frame):
    """One video frame, as JPEG or PNG."""

    type: Literal["image"] = "image"
    data: RawBytes = Field(repr=False)


class Keypoints(_Frame):
    """One frame's 2D points, in the layout that the hello named."""

    type: Literal["keypoints"] = "keypoints"
    points: RawBytes | list[tuple[Coordinate, Coordinate, Coordinate]]

    @field_validator("points")
    @classmethod
    def _whole_rows(cls, points: Any) -> Any:
        if isinstance(points, bytes) and len(points) % 12:
            raise ValueError(f"{len(points)} bytes are not whole rows of three float32 numbers")
        return points

    def array(self) -> Array:
        """(points, 3): x, y and confidence."""
        flat = np.frombuffer(self.points, "<f4") if isinstance(self.points, bytes) else np.array(self.points)
        return flat.reshape(-1, 3)


class Devices(_Message):
    """Where a headset and its controllers are."""

    type: Literal["devices"] = "devices"
    t: Moment
    head: DeviceRow
    left: DeviceRow | None = None
    right: DeviceRow | None = None
    space: Sequence = 0


class Skeleton(_Message):
    """The body that the following poses move."""

    type: Literal["skeleton"] = "skeleton"
    version: int = VERSION
    names: list[str]
    parents: list[int]
    offsets: list[Vector]
    end_sites: dict[str, Vector]
    hierarchy: str


class Pose(_Message):
    """The body in one frame."""

    type: Literal["pose"] = "pose"
    seq: Sequence
    t: float
    tracked: bool
    root: Vector
    rotations: RawBytes
    latency_ms: float
    at: float
    seen: bool
    fused: bool
    keypoints: RawBytes | None = None

    @field_validator("rotations")
    @classmethod
    def _one_for_each_joint(cls, rotations: bytes) -> bytes:
        if len(rotations) not in (12 * len(JOINTS), 16 * len(JOINTS)):
            raise ValueError(f"{len(rotations)} bytes are not three or four float32 numbers for each joint")
        return rotations

    def array(self) -> Array:
        """The rotations: (22, 4) quaternions, or (22, 3) degrees if the hello asked for "bvh"."""
        return np.frombuffer(self.rotations, "<f4").reshape(len(JOINTS), -1)


class Error(_Message):
    """Why a message, or the connection, was refused."""

    type: Literal["error"] = "error"
    code: str
    message: str
    seq: Sequence | None = None


Message = Hello | Image | Keypoints | Devices | Skeleton | Pose | Error
TYPES = tuple(model.model_fields["type"].default for model in get_args(Message))
_ADAPTER: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def checked_room(name: str) -> str:
    if not re.fullmatch(ROOM_NAME, name):
        raise ProtocolError("bad_room", "a room's name is up to 64 letters, digits, dots, dashes or underscores")
    return name


def encode(message: Message) -> bytes:
    """The bytes of one binary WebSocket message."""
    packed: bytes = msgpack.packb(message.model_dump(exclude_none=True))
    return packed


def decode(data: bytes | str) -> Message:
    """Parse and check one message. Errors never quote its content, which may be a camera frame."""
    if isinstance(data, str):
        raise ProtocolError("bad_message", "this was a text message; send each message as one binary msgpack map")
    try:
        fields = msgpack.unpackb(data, max_array_len=_MAX_ITEMS, max_map_len=_MAX_ITEMS)
    except (ValueError, TypeError, msgpack.UnpackException):
        advice = f"send exactly one msgpack map, with no list or map longer than {_MAX_ITEMS}"
        raise ProtocolError("bad_message", f"the message could not be unpacked; {advice}") from None
    if not isinstance(fields, dict) or fields.get("type") not in TYPES:
        raise ProtocolError("bad_message", f"a message must be a map whose type is one of {', '.join(TYPES)}")
    if fields["type"] == "hello" and fields.get("version", VERSION) != VERSION:
        raise ProtocolError("bad_version", f"this end speaks version {VERSION} of the protocol only")
    try:
        return _ADAPTER.validate_python(fields)
    except ValidationError as error:
        raise ProtocolError("bad_message", describe(error)) from None


def describe(error: ValidationError) -> str:
    """The first few problems, each with the path to its field."""
    return describe_problems(error.errors(include_input=False, include_url=False))


def describe_problems(found: Iterable[Mapping[str, Any]]) -> str:
    problems = []
    for problem in islice(found, 3):
        path = ".".join(str(step)[:40] for step in problem["loc"] if "[" not in str(step))
        problems.append(f"{path}: " * bool(path) + problem["msg"].removeprefix("Value error, "))
    return "; ".join(problems)
