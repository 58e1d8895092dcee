"""The last few seconds of a headset's poses, to be read at any moment in them."""

from bisect import bisect
from collections import deque
from typing import NamedTuple

import numpy as np

from posewire_protocol import devices
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import blend_xyzw

_KEPT = 512
_AHEAD_S = 0.04  # the furthest that movement is carried on past the newest sample
_STALE_S = 0.5
_SPEED_OVER_S = 0.1


class Worn(NamedTuple):
    """The head joint and both wrists in the headset's space. A hand that is not tracked is at the head."""

    positions: Array  # (3, 3)
    rotations: Array  # (3, 3, 3)
    velocities: Array  # (3, 3)
    tracked: Array  # (3,)


class History:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_KEPT)
        self._rows: deque[Array] = deque(maxlen=_KEPT)

    def add(self, t: float, rows: Array) -> None:
        """`rows` are as in `posewire_protocol.devices`. A clock that has gone back starts the history again."""
        if self._times and t < self._times[-1] - _STALE_S:
            self._times.clear()
            self._rows.clear()
        if not self._times or t > self._times[-1] + 1e-3:
            self._times.append(t)
            self._rows.append(rows)

    def at(self, t: float) -> Worn | None:
        """None if the headset was silent around then."""
        rows = self._read(t)
        if rows is None:
            return None
        tracked = ~np.isnan(rows[:, 0])
        earlier, later = (self._read(t + half * _SPEED_OVER_S) for half in (-0.5, 0.5))
        moved = np.zeros((3, 3)) if earlier is None or later is None else later[:, :3] - earlier[:, :3]
        positions, rotations = devices.joints_from_rows(np.where(tracked[:, None], rows, rows[0]))
        return Worn(positions, rotations, np.where(np.isnan(moved), 0, moved / _SPEED_OVER_S), tracked)

    def _read(self, t: float) -> Array | None:
        if not self._times:
            return None
        after = min(bisect(self._times, t), len(self._times) - 1)
        before = max(after - 1, 0)
        start, end = self._times[before], self._times[after]
        if min(abs(t - start), abs(t - end)) > _STALE_S:
            return None
        first, second = self._rows[before], self._rows[after]
        nearest = first if t - start < end - t else second
        if not 0 < end - start < _STALE_S:
            return nearest
        share = np.array([(min(t, end + _AHEAD_S) - start) / (end - start)])
        rows = np.hstack(
            [first[:, :3] * (1 - share) + second[:, :3] * share, blend_xyzw(first[:, 3:], second[:, 3:], share)]
        )
        return np.where(np.isnan(rows), nearest, rows)
