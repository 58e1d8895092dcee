"""Decide which controllers are in the hands, so that one that is put down or lost does not drag its arm."""

import numpy as np

from posewire.tracking.averages import gain
from posewire.tracking.headset.history import Worn
from posewire_protocol.arrays import Array, norm

_STILL_M_S = 0.012  # no held hand stays this still for long
_RESTING_AFTER_S = 1.5
_APART_M, _APART_IF_STILL_M, _TOGETHER_M = 0.3, 0.1, 0.13  # from the wrist that the camera sees, across its sight
_REACH_M = 1.15  # from the head
_DOUBT_S, _FADE_S = 0.06, 0.06


class Controllers:
    """Arrays are (2,): left, then right."""

    def __init__(self) -> None:
        self.held = np.zeros(2, bool)
        self.share = np.zeros(2)  # `held`, eased
        self._still_s, self._doubt_s = np.zeros(2), np.zeros(2)
        self._is_first = True

    @property
    def is_moving(self) -> Array:
        return self._still_s == 0

    def step(self, worn: Worn, apart_m: Array, elapsed_s: float) -> None:
        """`apart_m` is NaN for a wrist that the camera cannot vouch for."""
        is_still = norm(worn.velocities[1:])[:, 0] < _STILL_M_S
        self._still_s = (self._still_s + elapsed_s) * is_still
        is_far = apart_m > np.where(self._still_s > 0.1, _APART_IF_STILL_M, _APART_M)
        self._doubt_s = (self._doubt_s + elapsed_s) * is_far
        usable = worn.tracked[1:] & (norm(worn.positions[1:] - worn.positions[0])[:, 0] < _REACH_M)
        keeps = (self._doubt_s <= _DOUBT_S) & ~(np.isnan(apart_m) & (self._still_s > _RESTING_AFTER_S))
        takes = self._is_first | (~is_still & ~(apart_m > _TOGETHER_M)) | (apart_m < _APART_IF_STILL_M / 2)
        self.held = usable & np.where(self.held, keeps, takes)
        self.share += (self.held - self.share) * (1 if self._is_first else gain(elapsed_s, _FADE_S))
        self._is_first = False
