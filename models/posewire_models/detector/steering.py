"""Tell a detector whom to follow, from any thread. It acts on what it was told with its next pictures."""

import threading
from typing import NamedTuple, Protocol, runtime_checkable

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError


class Cues(NamedTuple):
    """What a detector has been told since its last picture."""

    tap: tuple[float, float] | None = None
    wants_another: bool = False
    devices: Array | None = None


class Steering:
    """One camera's. Its detector calls `take`, and sets `person` and `is_sure`."""

    def __init__(self) -> None:
        self.person = 0  # rises whenever somebody else is followed
        self.is_sure = False  # they were tapped, move as the headset does, or have just taken over by being nearer
        self._lock = threading.Lock()
        self._cues = Cues()

    def tap(self, x: float, y: float) -> None:
        """Follow whoever is at this place: from 0 to 1 across and down the picture. A tap on nobody undoes a tap."""
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise InputError(f"a tap's x and y are fractions of the picture's sides, from 0 to 1, not {x} and {y}")
        with self._lock:
            self._cues = self._cues._replace(tap=(x, y))

    def try_another(self) -> None:
        """The room's other cameras follow somebody else, so go on to the next person, if there is one."""
        with self._lock:
            self._cues = self._cues._replace(wants_another=True)

    def set_devices(self, rows: Array | None) -> None:
        """The headset and controllers (3, 7) at about the next picture's moment, as in `posewire_protocol.devices`."""
        with self._lock:
            self._cues = self._cues._replace(devices=rows)

    def take(self) -> Cues:
        with self._lock:
            cues = self._cues
            self._cues = Cues()
        return cues


@runtime_checkable
class Steerable(Protocol):
    """A detector that can choose among the people in view."""

    steering: Steering


def steering_of(detector: object) -> Steering:
    """The detector's own; or, for one that cannot be steered, one that goes unheeded."""
    return detector.steering if isinstance(detector, Steerable) else Steering()
