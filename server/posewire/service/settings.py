"""What a server is started with."""

from dataclasses import dataclass
from pathlib import Path

from posewire_models.lifter import DEFAULT_MODEL
from posewire_protocol import messages
from posewire_protocol.api.outputs import OutputsChange


@dataclass(frozen=True)
class Settings:
    state_dir: Path
    model: str = DEFAULT_MODEL
    detector_dir: Path | None = None
    demo: bool = False
    is_replica: bool = False  # one of several behind a proxy, which share `state_dir`
    max_rooms: int = messages.MAX_ROOMS
    room: str = messages.DEFAULT_ROOM  # the one that the next two are for
    height_m: float | None = None
    outputs: OutputsChange | None = None
    lan_host: str | None = None  # the IP address of the HTTPS listener, if there is one; mDNS keeps to its interfaces
