"""The JSON bodies for a room's outputs to VRChat and VMC programs."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from posewire_protocol.api.avatar import AvatarSkeleton
from posewire_protocol.api.request import Request

Address = Annotated[str, Field(min_length=1, max_length=260, description="HOST, HOST:PORT, or a PORT on this computer")]
TrackerGroup = Literal["hip", "feet", "knees", "chest", "elbows"]
TrackerGroups = Annotated[list[TrackerGroup], Field(min_length=1, max_length=5)]


class VrchatOutput(Request):
    """OSC trackers for VRChat. Without an address, they go to the VRChat on this computer."""

    address: Address | None = None
    trackers: TrackerGroups = Field(default=["hip", "feet"])


class VmcOutput(Request):
    """The whole skeleton, for VTuber programs. With `avatar`, it has that avatar's bones instead of the person's."""

    address: Address = "127.0.0.1:39539"
    avatar: AvatarSkeleton | None = None


class Outputs(Request):
    """Where else a room's poses go. One that is left out is off."""

    vrchat: VrchatOutput | None = None
    vmc: VmcOutput | None = None


class VrchatChange(Request):
    """A field that is left out stays as it is, and null restores its default."""

    on: bool | None = None
    address: Address | None = None
    trackers: TrackerGroups | None = None


class VmcChange(Request):
    """A field that is left out stays as it is, and null restores its default."""

    on: bool | None = None
    address: Address | None = None
    avatar: AvatarSkeleton | None = None


class OutputsChange(Request):
    """An output that is left out stays as it is."""

    vrchat: VrchatChange | None = None
    vmc: VmcChange | None = None


class OutputStatus(BaseModel):
    """What one output is doing now."""

    sending: bool = Field(description="Whether packets are going out")
    trouble: bool = Field(default=False, description="Whether something keeps them from going out, or from arriving")
    message: str = Field(description="Where they go, or why they do not")


class ReturnStatus(BaseModel):
    """Whether VRChat sends back its head and wrist poses."""

    receiving: bool
    message: str


class OutputsStatus(BaseModel):
    """A room's outputs as they are now. `vrchat` and `vmc` are left out while they are off."""

    settings: Outputs = Field(description="Each output's settings, whether it is on or off")
    vrchat: OutputStatus | None = None
    vmc: OutputStatus | None = None
    vrchat_return: ReturnStatus | None = None
    vrchats_elsewhere: list[str] = Field(description="The address of each VRChat that was found on another device")
