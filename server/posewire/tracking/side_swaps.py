"""Undo a detector's swaps of left and right, which no body can make between two frames.

There are two groups of points, which swap apart: the trunk with the head and arms, and the legs. A group is swapped
back when that brings it much nearer to where it was in the frame before.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking.timing import TimeStep
from posewire_models.inputs import MIRROR, POINTS, sided
from posewire_protocol.arrays import Array
from posewire_protocol.batch import Batch

_TRUNK = 0
_LEGS = 1
_PATIENCE_S = np.array([0.3, 0.12])  # for each group; insisting for longer locks in more mistakes than it mends
_LONGEST_STEP_S = 0.11  # between slower frames, real legs do cross
_CLEARLY_NEARER = 0.45  # swapped points must be at most this fraction as far from where they were
_LEAST_JUMP = 0.25  # of the body's spread in the picture, for each point
_FEWEST_POINTS = 2


def _indicator(points: list[int]) -> Array:
    return np.isin(np.arange(len(POINTS)), points).astype(np.float32)


_JUDGED_BY = np.stack([_indicator(sided("shoulder", "hip")), _indicator(sided("knee", "ankle"))], 1)  # (27, groups)
_IN_LEGS = _indicator(sided("knee", "ankle", "heel", "big_toe"))
_MEMBERS = np.stack([1 - _IN_LEGS, _IN_LEGS])  # (groups, 27)
_AS_GIVEN_AND_SWAPPED = np.stack([np.arange(len(POINTS)), MIRROR])
_FACE = [POINTS.index("nose"), *sided("eye", "ear")]


@dataclass
class SideState(Batch):
    last_points: Array  # (27, 3) x, y and confidence, as corrected
    credit_s: Array  # (groups,) how much longer we may overrule the detector. It is earned while the two agree

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(np.zeros((count, len(POINTS), 3), np.float32), np.zeros((count, len(_PATIENCE_S))))


def undo(state: SideState, points: Array, step: TimeStep) -> Array:
    """Corrected points (27, 4)."""
    if np.count_nonzero(step.is_restart):
        state.last_points[step.is_restart, :, 2] = 0
    last = state.last_points
    candidates = points.take(_AS_GIVEN_AND_SWAPPED, 1)  # (2, 27, 4)
    is_usable = candidates[:, 0, :, 2] * candidates[:, 1, :, 2] * last[..., 2] > 0
    moves = candidates[..., :2] - last[:, None, :, :2]
    distances = (np.hypot(moves[..., 0], moves[..., 1]) * is_usable[:, None]) @ _JUDGED_BY
    as_given = distances[:, 0]  # (groups,)
    if_swapped = distances[:, 1]

    is_swapped = if_swapped < _CLEARLY_NEARER * as_given
    if np.count_nonzero(is_swapped):
        is_swapped &= _is_jump(points, as_given, is_usable @ _JUDGED_BY) & (step.elapsed_s <= _LONGEST_STEP_S)
        is_swapped[:, _LEGS] &= ~is_swapped[:, _TRUNK]
        is_swapped = _spend_credit(state, is_swapped, step.elapsed_s)
        # When the trunk is turned round, the legs often stay. They go with it only if that suits them too.
        is_swapped[:, _LEGS] |= is_swapped[:, _TRUNK] & (if_swapped[:, _LEGS] <= as_given[:, _LEGS])
        points = swap(points, is_swapped)

    state.credit_s = np.minimum(state.credit_s + step.elapsed_s, _PATIENCE_S)
    state.last_points = points[..., :3].copy()
    return points


def swap(points: Array, groups: Array) -> Array:
    """Swap the sides of `groups` (2,). Those whose back was taken for their front lose their face and their depths."""
    points = np.where((groups @ _MEMBERS)[..., None] > 0, points.take(MIRROR, 1), points)
    turned_round = np.flatnonzero(groups[:, _TRUNK])
    points[turned_round[:, None], _FACE] = 0
    points[turned_round, :, 3] = 0
    return points


def _is_jump(points: Array, distance: Array, count: Array) -> Array:
    """Whether `count` points that went `distance` in all have moved far, for a body of this size."""
    spread = points[..., :2].var(1, where=points[..., 2:3] > 0).sum(1, keepdims=True) ** 0.5
    return (count >= _FEWEST_POINTS) & (distance > _LEAST_JUMP * spread * count)


def _spend_credit(state: SideState, is_wanted: Array, elapsed_s: Array) -> Array:
    """Which of the wanted swaps can be paid for. Each costs two time steps, since every frame earns one."""
    credit_s = state.credit_s - 2 * elapsed_s * is_wanted
    state.credit_s = np.maximum(credit_s, -elapsed_s)
    return is_wanted & (credit_s + elapsed_s >= 0)
