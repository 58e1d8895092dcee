"""The JSON bodies for a room's outputs to VRChat and VMC programs."""

from typing import Annotated, Literal

from pydantic import Field

from posewire_protocol.api.request import Request

Address = Annotated[str, Field(min_length=1, max_length=260)]
TrackerSite = Literal["hip", "feet", "knees", "chest", "elbows"]


class VrchatOutput(Request):
    """OSC trackers for VRChat. Without an address, VRChat is looked for by OSCQuery, and else on this computer."""

    address: Address | None = None
    trackers: Annotated[list[TrackerSite], Field(min_length=1, max_length=5)] = Field(default=["hip", "feet"])


class VmcOutput(Request):
    """The whole skeleton, for VTuber programs."""

    address: Address = "127.0.0.1:39539"


class Outputs(Request):
    """Where else a room's poses go. One that is left out is off."""

    vrchat: VrchatOutput | None = None
    vmc: VmcOutput | None = None
