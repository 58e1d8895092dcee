"""The socket's messages. Each travels as one binary msgpack map; docs/protocol.md explains them."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Any, Literal, Self, get_args

import msgpack
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator, model_validator

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError, ProtocolError, UnknownTypeError
from posewire_protocol.layouts import layout_name
from posewire_protocol.skeleton import JOINTS

VERSION = 1
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_IMAGE_SIDE = 8192
ROOM_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
ROOM_NAME_RULE = (
    "a room's name starts with a letter or digit, and has up to 64 of the letters A to Z, digits, dots, dashes and "
    "underscores, such as Living-room"
)
MAX_ROOMS = 1024
MAX_CAMERAS = 4  # in one room
MAX_VIEWERS = 256  # in one room
DEFAULT_ROOM = "main"
DEMO_ROOM = "demo"
DEFAULT_PORT = 8000
DEFAULT_LAN_PORT = 8443
MIN_HEIGHT_M = 0.5
MAX_HEIGHT_M = 2.8

# Unpacking makes an object of every item, which may be a single byte, so lists and maps cost far more than their size.
_MAX_ITEMS = 1024  # in any one list or map
_MAX_NESTED_BYTES = 2**16  # in all of a message's lists and maps together; the largest layout's rows take 4 KiB
_FLAT_FORMATS = frozenset(b"\xc4\xc5\xc6\xd9\xda\xdb")  # the first byte of msgpack's bin and str, in each size
_FLOAT32_BYTES = 4
_ROTATION_WIDTHS = (3, 4)  # numbers a joint: Euler angles, or a quaternion
_MOST_PROBLEMS = 3  # in one error message
_LONGEST_CAMERA_NAME = 64
_LONGEST_QUOTE = 40  # characters of a sender's own field name

Vector = tuple[float, float, float]
DeviceRow = tuple[float, float, float, float, float, float, float]
Pixels = Annotated[int, Field(ge=1, le=100_000)]
FocalLength = Annotated[float, Field(ge=50, le=1e6)]
FrameRate = Annotated[float, Field(ge=0.5, le=2000)]
PersonHeight = Annotated[float, Field(ge=MIN_HEIGHT_M, le=MAX_HEIGHT_M)]
Count = Annotated[int, Field(ge=0, lt=2**53)]  # JavaScript holds these exactly
Moment = Annotated[float, Field(gt=-1e15, lt=1e15)]
RawBytes = Annotated[bytes, Field(strict=True)]
Coordinate = Annotated[float, Field(allow_inf_nan=True)]  # NaN marks a missing point
PictureFraction = Annotated[float, Field(ge=0, le=1)]
CameraActivity = Literal["starting", "silent", "nobody", "calibrating", "disagrees", "in_use"]


class _Message(BaseModel):
    """Unknown fields are ignored, so that either end can add some without a new version."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class Hello(_Message):
    """A client's first message."""

    type: Literal["hello"] = "hello"
    version: int
    camera: str | None = None  # a name: it replaces the room's camera of that name, and joins the others
    replace_all: bool = False  # and it replaces the others too
    focal_px: FocalLength | None = None
    person_height_m: PersonHeight | None = None
    layout: Annotated[str, Field(max_length=64)] | None = None
    width: Pixels | None = None
    height: Pixels | None = None
    rotations: Literal["quaternion", "bvh"] = "quaternion"
    want_keypoints: bool = False
    want_status: bool = False
    session: Annotated[str, Field(max_length=64)] | None = None  # the same on each socket of one run of a camera
    resume: bool = False  # join only if no other session's camera has the room, or its cameras are of this `rig`
    rig: Annotated[str, Field(max_length=64)] | None = None  # from the last `status` before the camera was cut off

    @field_validator("camera")
    @classmethod
    def _printable_name(cls, name: str | None) -> str | None:
        return name if name is None else checked_camera_name(name)

    @field_validator("layout")
    @classmethod
    def _known_layout(cls, layout: str | None) -> str | None:
        return layout if layout is None else layout_name(layout)

    @model_validator(mode="after")
    def _layout_has_size(self) -> Self:
        if self.layout and not (self.width and self.height):
            raise ValueError("a layout needs the picture's width and height with it")
        return self


class _CameraMessage(_Message):
    seq: Count
    t: Moment
    gravity: Vector | None = None
    round_trip_ms: Annotated[float, Field(ge=0, le=1e6)] | None = None


class Image(_CameraMessage):
    """One video frame, as JPEG or PNG."""

    type: Literal["image"] = "image"
    data: RawBytes = Field(repr=False)


class Keypoints(_CameraMessage):
    """One frame's 2D points, in the layout that the hello named."""

    type: Literal["keypoints"] = "keypoints"
    points: RawBytes | list[tuple[Coordinate, Coordinate, Coordinate]]

    @field_validator("points")
    @classmethod
    def _whole_rows(cls, points: Any) -> Any:
        if isinstance(points, bytes) and len(points) % (3 * _FLOAT32_BYTES):
            raise ValueError(f"{len(points)} bytes are not whole rows of three float32 numbers")
        return points

    def array(self) -> Array:
        """(points, 3): x, y and confidence."""
        flat = np.frombuffer(self.points, "<f4") if isinstance(self.points, bytes) else np.array(self.points)
        return flat.reshape(-1, 3)


class Follow(_Message):
    """Choose the person at this place in a camera's pictures, measured from their top left corner."""

    type: Literal["follow"] = "follow"
    x: PictureFraction
    y: PictureFraction


class Devices(_Message):
    """Where a headset and its controllers are."""

    type: Literal["devices"] = "devices"
    t: Moment
    head: DeviceRow
    left: DeviceRow | None = None
    right: DeviceRow | None = None
    space: Count = 0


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
    seq: Count
    t: float
    tracked: bool
    root: Vector
    rotations: RawBytes
    latency_ms: float
    at: float
    seen: bool
    fused: bool
    camera: str | None = None  # the name of the camera whose frame this is, if it has one
    keypoints: RawBytes | None = None

    @field_validator("rotations")
    @classmethod
    def _whole_joints(cls, rotations: bytes) -> bytes:
        if not rotations or all(len(rotations) % (width * _FLOAT32_BYTES) for width in _ROTATION_WIDTHS):
            raise ValueError(f"{len(rotations)} bytes are not three or four float32 numbers for each joint")
        return rotations

    def array(self, joint_count: int = len(JOINTS)) -> Array:
        """The rotations: (joints, 4) quaternions, or (joints, 3) degrees if the hello asked for "bvh"."""
        numbers = np.frombuffer(self.rotations, "<f4")
        if len(numbers) / joint_count not in _ROTATION_WIDTHS:
            raise ProtocolError("bad_message", f"this pose is not of {joint_count} joints; give its skeleton's count")
        return numbers.reshape(joint_count, -1)


class Status(_Message):
    """This client's place in its room. Only a client whose hello asked for it gets it."""

    type: Literal["status"] = "status"
    room: str
    demo: bool
    camera: bool
    displaced: str | None = None  # the camera that this one took the room from
    rig: str | None = None  # for a named camera: it stands for the cameras that have been put to work together
    other_cameras: list[str] | None = None  # for a camera that has company: their names
    activity: CameraActivity | None = None  # and what its own pictures do for the body
    downloading: bool  # this camera's pictures are waiting for the detector
    headset: Literal["none", "this", "other"]  # whose devices the room's body follows
    headset_name: str | None = None


class Error(_Message):
    """Why a message, or the connection, was refused."""

    type: Literal["error"] = "error"
    code: str
    message: str
    seq: Count | None = None


Message = Hello | Image | Keypoints | Follow | Devices | Skeleton | Pose | Status | Error
TYPES = tuple(model.model_fields["type"].default for model in get_args(Message))
_TYPE_RULE = f"a message must be a map whose type is one of {', '.join(TYPES)}"
_ADAPTER: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def checked_room(name: str) -> str:
    if not re.fullmatch(ROOM_NAME, name):
        raise ProtocolError("bad_room", ROOM_NAME_RULE)
    return name


def checked_camera_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_CAMERA_NAME):
        raise InputError(f"a camera's name is 1 to {_LONGEST_CAMERA_NAME} printable characters, such as Kitchen")
    return name


def encode(message: Message) -> bytes:
    """The bytes of one binary WebSocket message."""
    packed: bytes = msgpack.packb(message.model_dump(exclude_none=True))
    return packed


def decode(data: bytes | str) -> Message:
    """Parse and check one message. Errors never quote its content, which may be a camera frame."""
    if isinstance(data, str):
        raise ProtocolError("bad_message", "this was a text message; send each message as one binary msgpack map")
    fields = _unpack(data)
    if not isinstance(fields, dict) or not isinstance(fields.get("type"), str):
        raise ProtocolError("bad_message", _TYPE_RULE)
    if fields["type"] not in TYPES:
        raise UnknownTypeError("bad_message", _TYPE_RULE)
    if fields["type"] == "hello" and fields.get("version", VERSION) != VERSION:
        raise ProtocolError("bad_version", f"this end speaks version {VERSION} of the protocol only")
    try:
        return _ADAPTER.validate_python(fields)
    except ValidationError as error:
        raise ProtocolError("bad_message", describe(error)) from None


def _unpack(data: bytes) -> Any:
    try:
        if len(data) > _MAX_NESTED_BYTES and _nested_bytes(data) > _MAX_NESTED_BYTES:
            advice = f"its lists and maps may take {_MAX_NESTED_BYTES} bytes together, so send bulk data as bin"
            raise ProtocolError("bad_message", f"the message is too costly to unpack; {advice}")
        return msgpack.unpackb(data, max_array_len=_MAX_ITEMS, max_map_len=_MAX_ITEMS)
    except (ValueError, TypeError, IndexError, msgpack.UnpackException):
        advice = f"send exactly one msgpack map, with no list or map longer than {_MAX_ITEMS}"
        raise ProtocolError("bad_message", f"the message could not be unpacked; {advice}") from None


def _nested_bytes(data: bytes) -> int:
    """The size of a map, less its own bin and str fields. It steps over the content, and so makes no objects."""
    unpacker = msgpack.Unpacker(read_size=1, max_buffer_size=len(data))
    unpacker.feed(data)
    field_count = unpacker.read_map_header()
    if field_count > _MAX_ITEMS:
        raise ValueError("too many fields")
    total = 0
    for _ in range(2 * field_count):  # keys and values alike
        start = unpacker.tell()
        unpacker.skip()
        if data[start] not in _FLAT_FORMATS:
            total += unpacker.tell() - start
    return total


def describe(error: ValidationError) -> str:
    """The first few problems, each with the path to its field."""
    return describe_problems(error.errors(include_input=False, include_url=False))


def describe_problems(found: Iterable[Mapping[str, Any]]) -> str:
    problems = []
    for problem in islice(found, _MOST_PROBLEMS):
        steps = (str(step) for step in problem["loc"])
        path = ".".join(step[:_LONGEST_QUOTE] for step in steps if "[" not in step)  # those name a union's members
        cause = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{path}: {cause}" if path else cause)
    return "; ".join(problems)
