"""Undo a detector's swaps of left and right, which no body can make between two frames."""

import numpy as np

from posewire_models.inputs import MIRROR, POINTS, sided
from posewire_protocol.arrays import Array

# The trunk swaps with the head and arms, and the legs on their own.
# Our labels overrule the detector's only for as long as it once agreed.
STATE = [("last_points", float, (len(POINTS), 3)), ("credit_s", float, 2)]
_PATIENCE_S = np.array([0.3, 0.12])

_EACH = np.eye(len(POINTS))
_JUDGED_BY = np.stack([_EACH[sided("shoulder", "hip")].sum(0), _EACH[sided("knee", "ankle")].sum(0)], 1)
_LEGS = _EACH[sided("knee", "ankle", "heel", "big_toe")].sum(0)
_MOVES = np.stack([1 - _LEGS, _LEGS])
_OWN_AND_OTHER = np.stack([np.arange(len(POINTS)), MIRROR])
_FACE = [POINTS.index("nose"), *sided("eye", "ear")]
_LONGEST_STEP_S = 0.11  # between slower frames, real legs do cross
_CLEARLY = 0.45  # the swapped points must be at most this share as far from where they were
_LEAST_JUMP = 0.25  # of the body's spread


def keep_sides(state: Array, points: Array, elapsed_s: Array) -> Array:
    """Corrected points (people, 27, 4). Those whose back was taken for their front lose their face and depths."""
    last, both = state["last_points"], points.take(_OWN_AND_OTHER, 1)
    usable = both[:, 0, :, 2] * both[:, 1, :, 2] * last[..., 2] > 0
    moves = both[..., :2] - last[:, None, :, :2]
    sums = (np.hypot(moves[..., 0], moves[..., 1]) * usable[:, None]) @ _JUDGED_BY
    swapped = sums[:, 1] < _CLEARLY * sums[:, 0]
    if np.count_nonzero(swapped):
        count = usable @ _JUDGED_BY
        spread = points[..., :2].var(1, where=points[..., 2:3] > 0).sum(1, keepdims=True) ** 0.5
        swapped &= (count >= 2) & (sums[:, 0] > _LEAST_JUMP * spread * count) & (elapsed_s <= _LONGEST_STEP_S)
        swapped[:, 1] &= ~swapped[:, 0]
        credit = state["credit_s"] - 2 * elapsed_s * swapped
        swapped &= credit + elapsed_s >= 0
        state["credit_s"] = np.maximum(credit, -elapsed_s)
        swapped[:, 1] |= swapped[:, 0] & (sums[:, 1, 1] <= sums[:, 0, 1])  # legs often stay, as the rest is turned
        points = np.where((swapped @ _MOVES)[..., None] > 0, both[:, 1], points)
        turned = np.flatnonzero(swapped[:, 0])
        points[turned[:, None], _FACE] = points[turned, :, 3] = 0
    state["credit_s"] = np.minimum(state["credit_s"] + elapsed_s, _PATIENCE_S)
    last[:] = points[..., :3]
    return points
