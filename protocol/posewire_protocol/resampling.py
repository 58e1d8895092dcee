"""A motion at other times than those of its frames, by interpolating between the two frames around each time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.rotations import blend_xyzw


@dataclass(frozen=True)
class Resampling:
    """Where each new time falls among the old frames. Times outside them hold the first or the last frame."""

    before: Array  # (new frames,) the old frame at or before each new time
    after: Array  # (new frames,) the old frame at or after it
    fraction: Array  # (new frames,) of the way from the one to the other

    @classmethod
    def between(cls, old_times: Array, new_times: Array) -> Self:
        """`old_times` must rise."""
        position = np.interp(new_times, old_times, np.arange(len(old_times)))
        return cls(np.floor(position).astype(int), np.ceil(position).astype(int), position % 1)

    def linear(self, values: Array) -> Array:
        """Positions or other vectors, from (old frames, *) to (new frames, *)."""
        fraction = self._fraction_for(values)
        return values[self.before] * (1 - fraction) + values[self.after] * fraction

    def quaternions(self, xyzw: Array) -> Array:
        """From (old frames, *, 4) to (new frames, *, 4), by the short arc."""
        return blend_xyzw(xyzw[self.before], xyzw[self.after], self._fraction_for(xyzw))

    def _fraction_for(self, values: Array) -> Array:
        return self.fraction.reshape(-1, *[1] * (values.ndim - 1))
