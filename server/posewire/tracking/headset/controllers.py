"""Decide which controllers are in the hands, so that one that is put down or lost does not drag its arm."""

from typing import NamedTuple

import numpy as np

from posewire.tracking.headset.history import DevicePoses
from posewire.tracking.timing import smoothing_gain
from posewire_protocol.arrays import Array, norm

_STILL_M_S = 0.012  # no held controller stays this still for long
_STILL_AFTER_S = 0.1
_RESTING_AFTER_S = 1.5  # so one that does, with its wrist out of view, has been put down
_REACH_M = 1.15  # from the head

# Distances from the wrist that the camera sees, across its line of sight.
_DROPPED_BEYOND_M = 0.3
_DROPPED_IF_STILL_BEYOND_M = 0.1
_PICKED_UP_WITHIN_M = 0.13  # if it moves
_PICKED_UP_IF_STILL_WITHIN_M = 0.05
_LONGEST_DOUBT_S = 0.06  # a detector's blunder is over sooner
_FADE_S = 0.06


class WristGaps(NamedTuple):
    """How far each controller is from its wrist in the picture."""

    metres: Array  # (2,)
    is_known: Array  # (2,) the wrist is in view of an aligned camera


UNKNOWN_GAPS = WristGaps(np.zeros(2), np.zeros(2, bool))


class Controllers:
    """Arrays are (2,): left, then right."""

    def __init__(self) -> None:
        self.is_held = np.zeros(2, bool)
        self.weight = np.zeros(2)  # `is_held`, eased, so that an arm does not jump
        self.is_moving = np.ones(2, bool)
        self._still_s = np.zeros(2)
        self._doubt_s = np.zeros(2)
        self._is_first_step = True

    def step(self, devices: DevicePoses, gaps: WristGaps, elapsed_s: float) -> None:
        self.is_moving = norm(devices.velocities[1:])[:, 0] >= _STILL_M_S
        self._still_s = (self._still_s + elapsed_s) * ~self.is_moving

        dropped_beyond_m = np.where(self._still_s > _STILL_AFTER_S, _DROPPED_IF_STILL_BEYOND_M, _DROPPED_BEYOND_M)
        self._doubt_s = (self._doubt_s + elapsed_s) * (gaps.is_known & (gaps.metres > dropped_beyond_m))
        is_resting = ~gaps.is_known & (self._still_s > _RESTING_AFTER_S)
        is_dropped = (self._doubt_s > _LONGEST_DOUBT_S) | is_resting

        picked_up_within_m = np.where(self.is_moving, _PICKED_UP_WITHIN_M, _PICKED_UP_IF_STILL_WITHIN_M)
        is_picked_up = np.where(gaps.is_known, gaps.metres < picked_up_within_m, self.is_moving) | self._is_first_step

        is_in_reach = devices.is_tracked[1:] & (norm(devices.positions[1:] - devices.positions[0])[:, 0] < _REACH_M)
        self.is_held = is_in_reach & np.where(self.is_held, ~is_dropped, is_picked_up)
        self.weight += (self.is_held - self.weight) * (1 if self._is_first_step else smoothing_gain(elapsed_s, _FADE_S))
        self._is_first_step = False
