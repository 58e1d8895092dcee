"""The JSON bodies of the HTTP API for rooms, pairing, outputs and recordings; docs/protocol.md lists the addresses."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from posewire_protocol.messages import PersonHeight

Address = Annotated[str, Field(min_length=1, max_length=260)]
TrackerSite = Literal["hip", "feet", "knees", "chest", "elbows"]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Identity(BaseModel):
    """Who is asking: the owner, or a device that is paired with one room."""

    owner: bool
    room: str | None = None


class Invitation(BaseModel):
    """Two ways into a room, which expire together."""

    room: str
    phone_url: str
    qr_rows: list[str] = Field(description="The QR code of `phone_url`, without its margin; 1 is a dark square")
    headset_url: str
    other_urls: list[str] = Field(description="This computer's other addresses, in case the first is not on the WiFi")
    code: str
    expires_in_s: float


class Claim(_Request):
    """A six-digit code, or the invitation from a QR code's fragment."""

    secret: Annotated[str, Field(min_length=1, max_length=1024)]
    name: Annotated[str, Field(max_length=80)] = "A device"


class Pass(BaseModel):
    """What pairing gives. Browsers get the token as a cookie too."""

    room: str
    token: str


class PairedDevice(BaseModel):
    """The holder of one token."""

    id: str
    room: str
    name: str
    paired_at: float = Field(description="Unix time")


class VrchatOutput(_Request):
    """OSC trackers for VRChat. Without an address, VRChat is looked for by OSCQuery, and else on this computer."""

    address: Address | None = None
    trackers: Annotated[list[TrackerSite], Field(min_length=1, max_length=5)] = ["hip", "feet"]


class VmcOutput(_Request):
    """The whole skeleton, for VTuber programs."""

    address: Address = "127.0.0.1:39539"


class Outputs(_Request):
    """Where else a room's poses go. One that is left out is off."""

    vrchat: VrchatOutput | None = None
    vmc: VmcOutput | None = None


class RoomChange(_Request):
    """Fields that are left out stay as they are."""

    height_m: PersonHeight | None = None
    recording: bool | None = None


class Recording(BaseModel):
    """A room's poses over a span of time."""

    id: str
    room: str
    started_at: float = Field(description="Unix time")
    seconds: float


class Member(BaseModel):
    """One open socket. A headset is a viewer that sends its devices."""

    role: Literal["camera", "headset", "viewer"]
    name: str


class RoomStatus(BaseModel):
    """A room as it is now."""

    name: str
    camera: bool
    viewers: int
    members: list[Member]
    tracked: bool
    fusion: Literal["none", "aligning", "aligned"]
    frames_per_s: float
    stages_ms: dict[str, float] = Field(description="Recent mean time in each stage that the room uses, in order")
    height_m: float | None = None
    recording: Recording | None = None
    outputs: Outputs
    sending_to: dict[str, str] = Field(description="For each output that is on, its address or its trouble")
