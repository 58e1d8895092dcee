"""Bone lengths that settle to the person. One camera cannot see size, so without a height everybody is about 1.70 m."""

import numpy as np

from posewire.tracking.averages import gain
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.skeleton import JOINTS, PROPORTIONS

_COUNT = len(PROPORTIONS)
STATE = [
    ("measured", float, _COUNT + 1),  # the mean proportions, and the height in metres or 0
    ("measured_weight", float, 1),
    ("fitted", float, _COUNT + 1),  # what `measured` was when the offsets were made
    ("offsets", float, (len(JOINTS), 3)),
    ("scale", float, 1),
]
_MEMORY_S = 3.0
_WORTH_TELLING_M = 0.002  # viewers get a new skeleton for each change, so smaller ones wait
_METRES = np.array([*(norm(skeleton.OFFSETS[i == skeleton.PROPORTION_OF]).max() for i in range(_COUNT)), 0.25])


def set_height(state: Array, height_m: float | None) -> None:
    state["measured"][:, _COUNT] = height_m or 0


def measure(state: Array, proportions: Array, elapsed_s: Array, is_first: Array) -> Array:
    """Take in one frame, then `fit`. The mean is a plain one at first, and later forgets."""
    mean, weight, share = state["measured"][:, :_COUNT], state["measured_weight"], gain(elapsed_s, _MEMORY_S)
    weight[is_first] = 0
    weight += share * (1 - weight)
    mean += (proportions - mean) * (share / weight)
    return fit(state)


def fit(state: Array) -> Array:
    """Make new offsets for those whose measurements have changed enough, and say who they are."""
    changed = (np.abs(state["measured"] - state["fitted"]) * _METRES).max(1) > _WORTH_TELLING_M
    if np.count_nonzero(changed):
        state["fitted"][changed] = fitted = state["measured"][changed]
        offsets, height_m = skeleton.offsets_for(fitted[:, :_COUNT].clip(0.4, 1.8)), fitted[:, _COUNT]
        state["scale"][changed, 0] = scale = np.where(height_m > 0, skeleton.scale_for(offsets, height_m), 1)
        state["offsets"][changed] = offsets * scale[:, None, None]
    return changed
