"""Whether two cameras see the same body in the same place.

Two measurements of a joint may differ along either ray, by the lifter's error in depth, but hardly at all across both.
The miss between them is their Mahalanobis distance under those errors, given as metres across the rays.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from posewire.tracking.timing import approach
from posewire.tracking.views.joint_rays import JointRays
from posewire.tracking.views.placement import Placement
from posewire_protocol.arrays import Array, unit

_JOINT_MISS_M = 0.1  # a joint that misses by more does not agree
_JOINT_DEPTH_RATIO = 3.0  # a difference along a ray counts this many times less
_PLACE_MISS_M = 0.08  # the same two for the whole body's place, whose depth is less sure the further away it is
_PLACE_DEPTH_RATIO_PER_M = 1.0
_LEAST_PLACE_DEPTH_RATIO = 3.5
_UNSEEN_WEIGHT = 0.02  # so that views with no joint in common are still compared, by the lifter's guesses

_GOOD_FRACTION = 0.5  # of one frame's joints
_LOST_BELOW = 0.4  # of the recent frames'
_LOST_AFTER_S = 0.5
_FRACTION_MEMORY_S = 1.5
_GAP_MEMORY_S = 2.0


class Comparison(NamedTuple):
    """The rows are moments."""

    fraction: Array  # of the joints that agree, from 0 to 1, wherever the body is
    gap: Array  # (3,) from the second camera's body to the first's
    is_known: Array  # both saw somebody
    first_ray: Array  # (3,) to the body
    second_ray: Array
    distance_m: Array  # to it, from the further camera

    def is_in_place(self, usual_gap: Array) -> Array:
        """The lifter's error in distance lasts, so the gap is judged by how far it is from the usual one."""
        ratio = np.maximum(self.distance_m * _PLACE_DEPTH_RATIO_PER_M, _LEAST_PLACE_DEPTH_RATIO)
        return _squared_miss(self.gap - usual_gap, self.first_ray, self.second_ray, ratio) < _PLACE_MISS_M**2


def compare(first: JointRays, second: JointRays, placement: Placement) -> Comparison:
    """Of rays at the same moments. The placement is the second camera's, in the first's frame like the result."""
    both = first.weights * second.weights
    weights = both + _UNSEEN_WEIGHT
    weights /= weights.sum(1, keepdims=True)
    from_second = second.joints @ placement.rotation.T
    differences = first.joints - from_second - placement.position
    gap = np.vecmat(weights, differences)
    first_rays = unit(first.joints)
    second_rays = unit(from_second)
    misses = _squared_miss(differences - gap[:, None], first_rays, second_rays, _JOINT_DEPTH_RATIO)
    return Comparison(
        fraction=np.vecdot(weights, misses < _JOINT_MISS_M**2),
        gap=gap,
        is_known=first.is_known & second.is_known,
        distance_m=-np.minimum(first.joints[:, 0, 2], second.joints[:, 0, 2]),
        first_ray=unit(np.vecmat(weights, first_rays)),
        second_ray=unit(np.vecmat(weights, second_rays)),
    )


def _squared_miss(differences: Array, first_rays: Array, second_rays: Array, depth_ratio: Array | float) -> Array:
    """What is left of each difference after sliding along both rays, plus the cost of sliding: ridge regression."""
    first = np.vecdot(differences, first_rays)
    second = np.vecdot(differences, second_rays)
    cosine = np.vecdot(first_rays, second_rays)
    diagonal = 1 + 1 / depth_ratio**2
    explained = (diagonal * (first * first + second * second) - 2 * cosine * first * second) / (diagonal**2 - cosine**2)
    return np.vecdot(differences, differences) - explained


@dataclass
class Agreement:
    """One camera's record against the leading one."""

    fraction: float = 1.0  # of its recent joints
    usual_gap: Array | None = None  # in the leading camera's frame, once it has been measured
    displaced_s: float = 0.0  # for how long its body has been elsewhere
    newest_fraction: float = 1.0
    is_good: bool = True  # at the newest moment
    good_t: float | None = None  # the newest at which it was, on the camera's own clock
    knocked_t: float | None = None  # of the frame that showed a knock; moments just before it show a part of it

    @property
    def is_lost(self) -> bool:
        """Its detector may blunder for a while. A body that is in the wrong place is a surer sign."""
        return self.fraction < _LOST_BELOW or self.displaced_s > _LOST_AFTER_S

    def update(self, comparison: Comparison, t: float, elapsed_s: float) -> None:
        """With one moment."""
        if not comparison.is_known.item() or (self.knocked_t is not None and t < self.knocked_t):
            return
        gap = comparison.gap[0]
        if self.usual_gap is None:
            self.usual_gap = gap
        is_in_place = comparison.is_in_place(self.usual_gap).item()
        fraction = comparison.fraction.item() * is_in_place
        self.displaced_s = 0.0 if is_in_place else self.displaced_s + elapsed_s
        self.usual_gap = approach(self.usual_gap, gap, elapsed_s * is_in_place, _GAP_MEMORY_S)
        self.fraction = approach(self.fraction, fraction, elapsed_s, _FRACTION_MEMORY_S)
        self.newest_fraction = fraction
        self.is_good = fraction >= _GOOD_FRACTION
        if self.is_good:
            self.good_t = t

    def note_knock(self, before_t: float, t: float) -> None:
        """Between two of the camera's frames."""
        self.is_good = False
        self.good_t = before_t
        self.knocked_t = t

    def reversed(self, old_leader: Placement) -> Self:
        """As that camera's record, now that this one leads. The placement is in this one's frame."""
        usual_gap = None if self.usual_gap is None else -old_leader.rotation @ self.usual_gap
        good_t = None if self.good_t is None else self.good_t - old_leader.clock_s
        return replace(self, usual_gap=usual_gap, good_t=good_t, knocked_t=None)
