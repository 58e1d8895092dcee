"""The JSON bodies for pairing."""

from typing import Annotated

from pydantic import BaseModel, Field

from posewire_protocol.api.request import Request

UNNAMED_DEVICE = "A device"


class Identity(BaseModel):
    """Who is asking: the owner, or a device that is paired with one room."""

    owner: bool
    room: str | None = Field(default=None, description="A device's")
    start_room: str | None = Field(default=None, description="For the owner: the server's --room, unless it is main")


class NewOwnRoom(BaseModel):
    """A room that nobody else is in."""

    room: str


class Invitation(BaseModel):
    """Two ways into a room, which expire together. Each works once."""

    room: str
    phone_url: str
    qr_rows: list[str] = Field(description="The QR code of `phone_url`, without its margin; 1 is a dark square")
    headset_url: str
    other_urls: list[str] = Field(description="This computer's other addresses, in case the first is not on the WiFi")
    code: str
    expires_in_s: float


class PairingRequest(Request):
    """A six-digit code, or the secret from a QR code's fragment."""

    secret: Annotated[str, Field(min_length=1, max_length=1024)]
    name: Annotated[str, Field(max_length=80)] = UNNAMED_DEVICE


class Pairing(BaseModel):
    """What pairing gives. Browsers get the token as a cookie too."""

    room: str
    token: str


class PairedDevice(BaseModel):
    """The holder of one token."""

    id: str
    room: str
    name: str
    paired_at: float = Field(description="Unix time")
