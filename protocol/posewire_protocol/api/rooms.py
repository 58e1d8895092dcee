"""The JSON bodies for rooms and their recordings."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from posewire_protocol.api.outputs import Outputs, OutputsStatus
from posewire_protocol.api.request import Request
from posewire_protocol.messages import CameraActivity, PersonHeight, Vector

HeightSource = Literal["set", "camera", "measured", "default"]


class NewRoom(Request):
    """A room to keep. In its name, spaces become dashes and accents are dropped."""

    name: Annotated[str, Field(max_length=256)]


class RoomChange(Request):
    """Fields that are left out stay as they are. A height of null returns to automatic."""

    height_m: PersonHeight | None = Field(default=None, json_schema_extra={"x-null-is-a-value": True})
    recording: bool | None = None


class Recording(BaseModel):
    """A room's poses over a span of time."""

    id: str
    room: str
    started_at: float = Field(description="Unix time")
    seconds: float
    has_poses: bool = Field(description="False if nobody was tracked, so that there is nothing to download")


class Member(BaseModel):
    """One open socket. A headset is a viewer that sends its devices."""

    role: Literal["camera", "headset", "viewer"]
    name: str
    device_id: str | None = Field(default=None, description="Of the paired device, if it came with a token")


class CameraReport(BaseModel):
    """One of a room's cameras. Places are in the space of the room's poses."""

    name: str | None = Field(default=None, description="From its hello")
    label: str = Field(description="Its name, or else its device's")
    activity: CameraActivity
    frames_per_s: float
    mirrored: bool = Field(default=False, description="Its pictures are flipped, which the tracker undoes")
    agreement: float | None = Field(default=None, description="The share of its recent points that meet the others'")
    late_ms: float | None = Field(default=None, description="How far it is behind the camera that leads")
    position: Vector | None = None
    direction: Vector | None = Field(default=None, description="The way that it looks")
    better_position: Vector | None = Field(default=None, description="Where to move it, if it adds little")


class RoomStatus(BaseModel):
    """A room as it is now."""

    name: str
    kept: bool = Field(description="It was made, or given a height or outputs, so it is listed even when empty")
    demo: bool = Field(description="The server's own clip is playing in it")
    camera: bool
    cameras: list[CameraReport] = Field(description="In the order of joining")
    viewers: int
    members: list[Member]
    tracked: bool
    fusion: Literal["none", "aligning", "aligned"]
    frames_per_s: float
    stages_ms: dict[str, float] = Field(description="Recent mean time in each stage that the room uses, in order")
    height_m: float | None = Field(default=None, description="The height that was set, or that the camera gave")
    height_source: HeightSource = Field(description="Set over HTTP, from a camera's hello, or measured by a headset")
    body_height_m: float = Field(description="The height in use, whatever its source")
    recording: Recording | None = None
    last_recording: Recording | None = Field(default=None, description="The last to end since the room opened")
    outputs: Outputs
    sending_to: dict[str, str] = Field(description="For each output that is on, its address or its trouble")
    output_status: OutputsStatus
    trouble: str | None = Field(default=None, description="What is wrong with the room's stored choices or recording")
