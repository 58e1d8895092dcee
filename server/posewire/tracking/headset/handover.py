"""Keep a body from jumping when the camera or the headset comes or goes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posewire.tracking.headset.alignment_model import best_yaw
from posewire.tracking.pose import Pose
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import blend_xyzw, matrix_from_euler, matrix_from_xyzw, xyzw_from_matrix

_CROSS_FADE_S = 0.35


class BodyGoal(NamedTuple):
    """What the camera, or the headset alone, makes of the body, before IK fits it to the devices."""

    rotations: Array  # (joints, 3, 3), each relative to the headset's space
    ankles: Array  # (2, 3)
    contacts: Array  # (2,)


class CrossFade:
    """From the last pose to the goals of another source."""

    def __init__(self, last: Pose) -> None:
        self.ankles = last.positions()[skeleton.pair("Foot")]
        self._xyzw = xyzw_from_matrix(last.world_rotations())
        self._fraction = 0.0

    def step(self, goal: BodyGoal, elapsed_s: float) -> BodyGoal:
        self._fraction += elapsed_s / _CROSS_FADE_S
        if self._fraction >= 1:
            return goal
        xyzw = blend_xyzw(self._xyzw, xyzw_from_matrix(goal.rotations), np.array([self._fraction]))
        ankles = self.ankles + (goal.ankles - self.ankles) * self._fraction
        return BodyGoal(matrix_from_xyzw(xyzw), ankles, goal.contacts)


class FloorTransform:
    """A yaw and a shift, from the camera's own world to the space of a headset that has stopped."""

    def __init__(self, by_camera: Pose, fused: Pose) -> None:
        """The two poses are of the same moment."""
        yaw = best_yaw(_hips_left(by_camera), _hips_left(fused))
        self._rotation = matrix_from_euler("Y", np.array([yaw]))
        self._shift = (fused.root - self._rotation @ by_camera.root) * (1, 0, 1)
        self._floor_m = fused.floor_m

    def apply(self, pose: Pose) -> Pose:
        rotations = pose.rotations.copy()
        rotations[0] = xyzw_from_matrix(self._rotation @ matrix_from_xyzw(rotations[0]))
        return replace(pose, root=self._rotation @ pose.root + self._shift, rotations=rotations, floor_m=self._floor_m)


def _hips_left(pose: Pose) -> Array:
    return matrix_from_xyzw(pose.rotations[:1])[..., 0]
