"""The JSON bodies for rooms and their recordings."""

from typing import Literal

from pydantic import BaseModel, Field

from posewire_protocol.api.outputs import Outputs
from posewire_protocol.api.request import Request
from posewire_protocol.messages import PersonHeight


class RoomChange(Request):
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
