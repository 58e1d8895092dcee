"""The last few seconds of a headset's poses, to be read at any moment in them."""

from bisect import bisect
from collections import deque
from typing import NamedTuple

import numpy as np

from posewire_protocol import devices
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import blend_xyzw

_MOST_SAMPLES = 512  # over four seconds at 120 Hz
_SHORTEST_STEP_S = 1e-3  # a sample that comes sooner repeats the last
_LONGEST_EXTRAPOLATION_S = 0.04  # past the newest sample
_STALE_S = 0.5  # a sample says nothing of a moment that is further from it
_VELOCITY_SPAN_S = 0.1  # of the central difference


class DevicePoses(NamedTuple):
    """The head joint and both wrists in the headset's space. A hand that is not tracked is at the head."""

    positions: Array  # (3, 3)
    rotations: Array  # (3, 3, 3)
    velocities: Array  # (3, 3)
    is_tracked: Array  # (3,)


class DeviceHistory:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_MOST_SAMPLES)
        self._rows: deque[Array] = deque(maxlen=_MOST_SAMPLES)

    def add(self, t: float, rows: Array) -> None:
        """`rows` are as in `posewire_protocol.devices`. A clock that has gone back starts the history again."""
        if self._times and t < self._times[-1] - _STALE_S:
            self._times.clear()
            self._rows.clear()
        if not self._times or t > self._times[-1] + _SHORTEST_STEP_S:
            self._times.append(t)
            self._rows.append(rows)

    def at(self, t: float) -> DevicePoses | None:
        """None if the headset was silent around then."""
        rows = self.rows_at(t)
        if rows is None:
            return None
        is_tracked = ~np.isnan(rows[:, 0])
        positions, rotations = devices.joints_from_rows(np.where(is_tracked[:, None], rows, rows[0]))
        return DevicePoses(positions, rotations, self._velocities(t), is_tracked)

    def _velocities(self, t: float) -> Array:
        """Past the newest sample they stay those of the last span, so that alignment can find its way back in time."""
        end = min(t + _VELOCITY_SPAN_S / 2, self._times[-1])
        earlier = self.rows_at(end - _VELOCITY_SPAN_S)
        later = self.rows_at(end)
        if earlier is None or later is None:
            return np.zeros((3, 3))
        velocities = (later[:, :3] - earlier[:, :3]) / _VELOCITY_SPAN_S
        return np.where(np.isnan(velocities), 0, velocities)

    def rows_at(self, t: float) -> Array | None:
        """The same moment as `posewire_protocol.devices` has it."""
        if not self._times:
            return None
        after = min(bisect(self._times, t), len(self._times) - 1)
        before = max(after - 1, 0)
        start = self._times[before]
        end = self._times[after]
        if min(abs(t - start), abs(t - end)) > _STALE_S:
            return None
        first = self._rows[before]
        second = self._rows[after]
        nearest = first if t - start < end - t else second
        if not 0 < end - start < _STALE_S:
            return nearest
        fraction = np.array([(min(t, end + _LONGEST_EXTRAPOLATION_S) - start) / (end - start)])
        positions = first[:, :3] * (1 - fraction) + second[:, :3] * fraction
        rows = np.concatenate([positions, blend_xyzw(first[:, 3:], second[:, 3:], fraction)], 1)
        return np.where(np.isnan(rows), nearest, rows)  # for a hand that only one of the two samples has
