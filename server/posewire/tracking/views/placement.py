"""Where a camera stands in the rig, and when its frames were taken.

The rig's frame and clock begin as the first camera's. They stay when that camera goes, so nothing jumps.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from posewire_protocol.arrays import Array


@dataclass(frozen=True, eq=False)
class Placement:
    rotation: Array = field(default_factory=lambda: np.eye(3))  # from the camera's frame to the rig's
    position: Array = field(default_factory=lambda: np.zeros(3))
    clock_s: float = 0.0  # the rig's time less the camera's

    def to_rig(self, points: Array) -> Array:
        return points @ self.rotation.T + self.position

    def from_rig(self, points: Array) -> Array:
        return (points - self.position) @ self.rotation

    def seen_from(self, other: Self) -> Self:
        """This placement, if the other camera's frame and clock were the rig's."""
        return type(self)(other.rotation.T @ self.rotation, other.from_rig(self.position), self.clock_s - other.clock_s)
