"""Correct how a body leans under its headset, which one camera sees badly, by where its feet meet the floor.

Once the camera's place is known, the ray through a planted foot ends at one spot on the floor. Small errors in that
place move the spot a long way, but always the same way, so the gap's long-run mean is mostly taken out.
"""

import numpy as np

from posewire.tracking.averages import gain
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, cross, norm, unit
from posewire_protocol.rotations import matrix_from_rotvec

RAY_M, LIFTER_M = 0.018, 0.07  # how far off the foot usually is across the ray, and along it by the lifter alone
FOLLOW_S, FADE_S, USUAL_S = 0.12, 1.0, 20.0
DOUBT = 0.6  # the share of the gap's mean that is put down to the camera's place
_WIDEST_M = 0.3
_LEVEL = np.array([1.0, 0, 1])


class Footing:
    def __init__(self) -> None:
        self._usual, self._usual_weight, self._shift = np.zeros(3), 0.0, np.zeros(3)

    def step(self, joints: Array, rays: Array, camera: Array, contact: float, elapsed_s: float) -> Array:
        """The turn (3, 3) about the head, for `joints` (22, 3) that the camera sees along `rays` (22, 3)."""
        heights = joints[:, 1] - skeleton.FLESH
        weights = np.exp((heights.min() - heights) / 0.015)
        weights /= weights.sum()
        foot, ray = weights @ joints, unit(weights @ rays)
        slope = max(-ray[1], 0.03)
        gap = (camera + ray * (camera[1] - foot[1] + heights.min()) / slope - foot) * _LEVEL
        if (share := gain(elapsed_s * contact, USUAL_S).item()) > 0:
            self._usual_weight += share * (1 - self._usual_weight)
            self._usual += (gap - self._usual) * share / self._usual_weight
        gap -= DOUBT * self._usual
        along = unit(ray * _LEVEL)
        gap -= along * (gap @ along) / (1 + (LIFTER_M * slope / RAY_M) ** 2)
        gap *= _WIDEST_M / max(norm(gap).item(), _WIDEST_M)
        self._shift += (gap - self._shift) * gain(elapsed_s * contact, FOLLOW_S) - self._shift * gain(elapsed_s, FADE_S)
        down = foot - joints[skeleton.JOINTS.index("Head")]
        return matrix_from_rotvec(cross(down, self._shift) / max(down @ down, 0.5))
