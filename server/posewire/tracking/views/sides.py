"""Let the other cameras overrule a detector that has swapped left and right, for as long as it does.

The trunk with the arms, and the legs, swap apart. A group is swapped back if that brings it much nearer, in the
picture, to the bodies that it is judged by.
"""

import numpy as np

from posewire.tracking import side_swaps
from posewire.tracking.views.joint_rays import LIMB_POINTS, OTHER_SIDE
from posewire_protocol.arrays import Array, norm

_CLEARLY_NEARER = 0.6  # swapped points must be at most this fraction as far from the body's
_LEAST_GAIN_M = 0.05  # and this much nearer each
_IN_LEGS = np.arange(len(LIMB_POINTS)) >= 8
_GROUPS = np.stack([~_IN_LEGS, _IN_LEGS], 1).astype(float)  # (12, groups), in the order of `side_swaps`
_AS_GIVEN_AND_SWAPPED = np.stack([np.arange(len(LIMB_POINTS)), OTHER_SIDE[1:] - 1])


def swapped_groups(points: Array, joints: Array) -> Array:
    """Which groups (2,) of one frame's `points` (27, 4) are swapped, by the measured `joints` in its camera's frame."""
    candidates = points[LIMB_POINTS][_AS_GIVEN_AND_SWAPPED]
    is_usable = candidates[0, :, 2] * candidates[1, :, 2] > 0
    misses = candidates[..., :2] * -joints[1:, 2:] - joints[1:, :2]
    misses -= is_usable @ misses[0] / max(np.count_nonzero(is_usable), 1)  # where the body is does not matter
    as_given, if_swapped = (norm(misses)[..., 0] * is_usable) @ _GROUPS
    return (if_swapped < _CLEARLY_NEARER * as_given) & (as_given - if_swapped > _LEAST_GAIN_M * (is_usable @ _GROUPS))


def swap_back(points: Array, groups: Array) -> Array:
    """For rows of points (27, 4) and of `swapped_groups`."""
    return side_swaps.swap(points, groups) if groups.any() else points
