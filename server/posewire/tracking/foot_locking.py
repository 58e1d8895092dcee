"""Hold planted feet still, by keeping each ankle at an offset from where it is estimated to be."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire_protocol.arrays import Array, at_most
from posewire_protocol.batch import Batch

# Chances of contact. They differ, so that a foot near either does not flicker between the two states.
_PLANTED_ABOVE = 0.6
_LIFTED_BELOW = 0.4
_SLACK_M = 0.06  # the largest offset; beyond it, a planted foot is dragged along
_TRIANGULATED_SLACK_M = 0.025  # the same where several cameras measure the ankle
_RELEASE_S = 0.08  # how quickly a lifted foot's offset fades
_CREEP_S = np.array([2.0, 0.15, 2.0])  # a planted foot's fades too, along x, y and z: quickly upwards, as a heel lifts


@dataclass
class FootLocks(Batch):
    """Each array has the left foot and then the right."""

    is_planted: Array  # (2, 1)
    ankles: Array  # (2, 3) where each was put in the last frame
    offsets: Array  # (2, 3) from where it was estimated to be, to there

    @classmethod
    def released(cls, count: int) -> Self:
        return cls(np.zeros((count, 2, 1), bool), np.zeros((count, 2, 3)), np.zeros((count, 2, 3)))


def lock(locks: FootLocks, estimated: Array, contacts: Array, elapsed_s: Array, triangulation: float = 0.0) -> Array:
    """Where to put the ankles (2, 3), given where they are estimated to be and each one's chance of being planted."""
    is_planted = contacts[..., None] > np.where(locks.is_planted, _LIFTED_BELOW, _PLANTED_ABOVE)
    stays_planted = is_planted & locks.is_planted
    slack_m = _SLACK_M + (_TRIANGULATED_SLACK_M - _SLACK_M) * triangulation
    offsets = at_most(np.where(stays_planted, locks.ankles - estimated, locks.offsets), slack_m)
    locks.offsets = offsets * np.exp(elapsed_s[:, None] / -np.where(stays_planted, _CREEP_S, _RELEASE_S))
    locks.ankles = estimated + locks.offsets
    locks.is_planted = is_planted
    return locks.ankles
