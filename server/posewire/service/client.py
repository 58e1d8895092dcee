"""What a room knows of somebody in it. How their messages travel is no concern of the room's."""

from typing import Protocol

from posewire_protocol.api.access import PairedDevice


class Client(Protocol):
    """A camera or a viewer."""

    name: str  # as pages show it
    device: PairedDevice | None  # None on the owner's listener, which asks for no token
    received_at: float  # when its last message came, by `time.perf_counter`

    def dismiss(self, code: str, reason: str) -> None:
        """End the connection with this error."""
