"""Correct where a body's feet are under its headset, which the lifter sees badly, by the rays through its ankles.

Once the camera's place is known, the ray through a planted ankle meets the floor at one spot. Small errors in that
place move the spot a long way, but always the same way, so the gap's long-run mean is mostly taken out.
"""

import numpy as np

from posewire.tracking.averages import gain
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, at_most, cross, dot, unit
from posewire_protocol.rotations import matrix_from_rotvec

RAY_M, LIFTER_M = 0.018, 0.05  # how far off an ankle usually is across its ray, and along it by the lifter alone
FOLLOW_S, FADE_S, USUAL_S = 0.12, 1.0, 20.0
DOUBT = 0.8  # the share of the gap's mean that is put down to the camera's place
OWN = 0.8  # the share of a foot's gap that is its own, and not the whole body's lean
ONTO_RAY = 0.8
_WIDEST_M, _WIDEST_ACROSS_M = 0.3, 0.07
_LEVEL = np.array([1.0, 0, 1])
_HEAD, _ANKLES = skeleton.JOINTS.index("Head"), skeleton.pair("Foot")


class Footing:
    """`rays` (2, 3) lead from the camera through the ankles' keypoints, and are zero for one that is not seen."""

    def __init__(self) -> None:
        self._usual, self._usual_weight = np.zeros(3), 0.0
        self._shift, self._own, self._across = np.zeros(3), np.zeros((2, 3)), np.zeros((2, 3))

    def lean(self, joints: Array, camera: Array, rays: Array, contacts: Array, elapsed_s: float) -> Array:
        """The turn (3, 3) about the head that brings the planted feet of `joints` (22, 3) to their spots."""
        ankles, planted = joints[_ANKLES], (contacts**2 * rays.any(1))[:, None]
        slopes, along = np.maximum(-rays[:, 1:2], 0.03), unit(rays * _LEVEL)
        gaps = (camera + rays * (camera[1] - skeleton.ANKLE_HEIGHT) / slopes - ankles) * _LEVEL
        weights, surest = planted / (planted.sum() + 1e-9), planted.max()
        if (share := gain(elapsed_s * surest, USUAL_S).item()) > 0:
            self._usual_weight += share * (1 - self._usual_weight)
            self._usual += ((weights * gaps).sum(0) - self._usual) * share / self._usual_weight
        gaps -= DOUBT * self._usual
        gaps = at_most(gaps - along * dot(gaps, along) / (1 + (LIFTER_M * slopes / RAY_M) ** 2), _WIDEST_M)
        fading = gain(elapsed_s, FADE_S)
        self._shift += ((weights * gaps).sum(0) - self._shift) * gain(
            elapsed_s * surest, FOLLOW_S
        ) - self._shift * fading
        self._own += (OWN * planted * (gaps - self._shift) - self._own) * gain(elapsed_s, FOLLOW_S)
        down = ankles.mean(0) - joints[_HEAD]
        return matrix_from_rotvec(cross(down, self._shift) / max(down @ down, 0.5))

    def place(self, ankles: Array, camera: Array, rays: Array, elapsed_s: float) -> Array:
        """The leaning body's `ankles`, each moved by its own gap, and then towards its ray."""
        ankles = ankles + self._own
        across = at_most(camera + rays * dot(ankles - camera, rays) - ankles, _WIDEST_ACROSS_M) * dot(rays, rays)
        self._across += (ONTO_RAY * across - self._across) * gain(elapsed_s, 0.1)
        return ankles + self._across
