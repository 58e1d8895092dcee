"""Correct the lifter's guess of up by the floor, which several cameras can measure as the person crosses it.

With the covariance C of the planted ankles, the normal n that minimises  k nᵀ C n + |n - guess|²  is (I + k C)⁻¹ guess.
So the guess stands along any direction in which the feet have not travelled.
"""

import numpy as np

from posewire.tracking.timing import approach
from posewire_protocol.arrays import Array, unit

_MEMORY_S = 20.0
_FLOOR_WEIGHT = 20.0  # k, per square metre: feet that spread by 0.22 m count as much as the guess
_IDENTITY = np.eye(3)


class FloorPlane:
    """Everything is in the rig's frame."""

    def __init__(self) -> None:
        self._moments = np.zeros((4, 4))  # the second, of the ankles in homogeneous coordinates

    def add(self, ankles: Array, contacts: Array, seconds: float) -> None:
        """The two ankles (2, 3), and the chance that each is planted."""
        weighted = np.append(ankles, [[1], [1]], 1) * contacts[:, None] ** 2
        self._moments = approach(self._moments, weighted.T @ weighted, seconds, _MEMORY_S)

    def up(self, guess: Array) -> Array:
        moments = self._moments / (self._moments[3, 3] + 1e-9)
        covariance = moments[:3, :3] - moments[:3, 3:] * moments[3, :3]
        return unit(np.linalg.solve(_IDENTITY + _FLOOR_WEIGHT * covariance, guess))
