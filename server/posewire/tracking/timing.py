"""How a frame follows the one before: how much later it is, and whether it is of the same camera and person."""

import math
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from posewire.tracking.observation import Observations
from posewire_protocol.arrays import Array
from posewire_protocol.batch import Batch

USUAL_STEP_S = 1 / 30  # assumed for a first frame, and when a clock stands still or goes back
LONGEST_STEP_S = 0.4  # filters carry movement on for no longer than this
SHORTEST_STEP_S = 1e-3  # keeps speeds finite
STRANGER_AFTER_S = 1.0  # whoever appears after a longer gap may be somebody else

_Value = TypeVar("_Value", float, Array)


@dataclass
class LastFrame(Batch):
    """The last frame in which a camera found somebody."""

    exists: Array  # false until there is one, and the other fields mean nothing
    camera: Array
    person: Array
    t: Array
    is_portrait: Array

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(
            exists=np.zeros(count, bool),
            camera=np.zeros(count, int),
            person=np.zeros(count, int),
            t=np.zeros(count),
            is_portrait=np.zeros(count, bool),
        )


@dataclass
class TimeStep(Batch):
    elapsed_s: Array  # (1,)
    is_new_view: Array  # another camera, or the same one turned: what was known of its up and its place is void
    is_restart: Array  # a new view or a new person: earlier movement says nothing of this frame


def advance(last: LastFrame, observations: Observations) -> TimeStep:
    """Compare each observation with the last frame, which it then becomes."""
    is_portrait = observations.size[:, 1] > observations.size[:, 0]
    is_new_view = ~last.exists | (observations.camera != last.camera) | (is_portrait != last.is_portrait)
    gap_s = observations.t - last.t
    is_restart = is_new_view | (observations.person != last.person) | (gap_s > STRANGER_AFTER_S)
    elapsed_s = np.minimum(np.maximum(gap_s, SHORTEST_STEP_S), LONGEST_STEP_S)
    elapsed_s[is_new_view | (gap_s <= 0)] = USUAL_STEP_S

    last.exists.fill(True)
    last.camera[:] = observations.camera
    last.person[:] = observations.person
    last.t[:] = observations.t
    last.is_portrait = is_portrait
    return TimeStep(elapsed_s[:, None], is_new_view, is_restart)


def smoothing_gain(elapsed_s: Array | float, time_constant_s: Array | float) -> Array:
    """The fraction of the way to a new value that an exponential moving average goes in one time step."""
    return -np.expm1(-elapsed_s / time_constant_s)


def approach(value: _Value, target: _Value, elapsed_s: float, time_constant_s: float) -> _Value:
    """One time step of one exponential moving average."""
    return target + (value - target) * math.exp(-elapsed_s / time_constant_s)
