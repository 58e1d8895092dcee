"""Correct where a body's feet are under its headset, which the lifter sees badly, by the rays through its ankles.

Once the camera's place is known, the ray through a planted ankle comes down to ankle height at one spot. The gap is
from the lifter's ankle to that spot. The gap that both feet share leans the whole body, and the rest moves each foot.

Small errors in the camera's place move the spot a long way, but always the same way. So the gap's long-run mean is
taken for a bias, and mostly removed.
"""

from typing import NamedTuple

import numpy as np

from posewire.tracking.timing import smoothing_gain
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, at_most, cross, dot, unit
from posewire_protocol.rotations import matrix_from_rotvec

_RAY_ERROR_M = 0.018  # how far off an ankle usually is across its ray
_LIFTER_ERROR_M = 0.05  # and along it, by the lifter alone
_LEAST_SLOPE = 0.03  # of a ray; a level one would never reach the floor
_WIDEST_GAP_M = 0.3
_WIDEST_GAP_TO_RAY_M = 0.07
_SHORTEST_LEVER_SQUARED_M2 = 0.5  # from the head to the ankles, so that a curled-up body is not spun round

_BIAS_MEMORY_S = 20.0
_FOLLOW_S = 0.12
_FOLLOW_RAY_S = 0.1
_FADE_S = 1.0  # of the lean, which lasts while the feet are in the air

# The fraction of each that is used. They were chosen on held-out subjects.
_OF_BIAS = 0.8
_OF_FOOT_GAP = 0.8
_OF_GAP_TO_RAY = 0.8

_HORIZONTAL = np.array([1.0, 0, 1])
_HEAD = skeleton.JOINTS.index("Head")
_ANKLES = np.array(skeleton.pair("Foot"))


class AnkleRays(NamedTuple):
    origin: Array  # (3,) the camera
    directions: Array  # (2, 3) through the left and the right ankle's keypoint
    is_visible: Array  # (2, 1)


class AnkleCorrection:
    def __init__(self) -> None:
        self._bias = np.zeros(3)
        self._bias_weight = 0.0
        self._shared_gap = np.zeros(3)
        self._foot_gaps = np.zeros((2, 3))
        self._gaps_to_rays = np.zeros((2, 3))

    def lean(self, joints: Array, rays: AnkleRays, contacts: Array, elapsed_s: float) -> Array:
        """The rotation (3, 3) about the head that brings the planted feet of `joints` to their spots."""
        ankles = joints[_ANKLES]
        planted = contacts[:, None] ** 2 * rays.is_visible
        weights = planted / (planted.sum() + 1e-9)
        planted_s = elapsed_s * planted.max()

        slopes = np.maximum(-rays.directions[:, 1:2], _LEAST_SLOPE)
        spots = rays.origin + rays.directions * (rays.origin[1] - skeleton.ANKLE_HEIGHT) / slopes
        gaps = (spots - ankles) * _HORIZONTAL
        self._learn_bias((weights * gaps).sum(0), planted_s)
        gaps = at_most(_weigh_against_lifter(gaps - _OF_BIAS * self._bias, rays, slopes), _WIDEST_GAP_M)

        faded = self._shared_gap * smoothing_gain(elapsed_s, _FADE_S)
        self._shared_gap += ((weights * gaps).sum(0) - self._shared_gap) * smoothing_gain(planted_s, _FOLLOW_S) - faded
        foot_gaps = _OF_FOOT_GAP * planted * (gaps - self._shared_gap)
        self._foot_gaps += (foot_gaps - self._foot_gaps) * smoothing_gain(elapsed_s, _FOLLOW_S)

        lever = (ankles[0] + ankles[1]) / 2 - joints[_HEAD]
        return matrix_from_rotvec(cross(lever, self._shared_gap) / max(lever @ lever, _SHORTEST_LEVER_SQUARED_M2))

    def move_ankles(self, ankles: Array, rays: AnkleRays, elapsed_s: float) -> Array:
        """The leaning body's `ankles`, each moved by its own gap, and then towards its ray."""
        ankles = ankles + self._foot_gaps
        nearest_on_rays = rays.origin + rays.directions * dot(ankles - rays.origin, rays.directions)
        gaps = _OF_GAP_TO_RAY * at_most(nearest_on_rays - ankles, _WIDEST_GAP_TO_RAY_M) * rays.is_visible
        self._gaps_to_rays += (gaps - self._gaps_to_rays) * smoothing_gain(elapsed_s, _FOLLOW_RAY_S)
        return ankles + self._gaps_to_rays

    def _learn_bias(self, gap: Array, planted_s: float) -> None:
        gain = smoothing_gain(planted_s, _BIAS_MEMORY_S).item()
        if gain > 0:
            self._bias_weight += gain * (1 - self._bias_weight)
            self._bias += (gap - self._bias) * gain / self._bias_weight


def _weigh_against_lifter(gaps: Array, rays: AnkleRays, slopes: Array) -> Array:
    """Along a shallow ray the spot is less sure than the lifter, so weigh the two by their inverse variances."""
    along = unit(rays.directions * _HORIZONTAL)
    spot_error_m = _RAY_ERROR_M / slopes
    lifter_weight = 1 / (1 + (_LIFTER_ERROR_M / spot_error_m) ** 2)
    return gaps - along * dot(gaps, along) * lifter_weight
