"""Keep a body from jumping when the camera or the headset comes or goes."""

from dataclasses import replace

import numpy as np

from posewire.tracking.pose import Pose
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import blend_xyzw, matrix_from_euler, matrix_from_xyzw, xyzw_from_matrix

_FADE_S = 0.35


class Fade:
    """From the last pose to those of another source."""

    def __init__(self, last: Pose) -> None:
        self._xyzw, self.ankles = xyzw_from_matrix(last.world_rotations()), last.positions()[skeleton.pair("Foot")]
        self._share = 0.0

    def step(self, world: Array, ankles: Array, elapsed_s: float) -> tuple[Array, Array]:
        self._share += elapsed_s / _FADE_S
        if self._share >= 1:
            return world, ankles
        world = matrix_from_xyzw(blend_xyzw(self._xyzw, xyzw_from_matrix(world), np.array([self._share])))
        return world, self.ankles + (ankles - self.ankles) * self._share


class Carry:
    """From the camera's own world to the space of a headset that has stopped, given the same moment in both."""

    def __init__(self, own: Pose, fused: Pose) -> None:
        ours, theirs = (matrix_from_xyzw(pose.rotations[0])[:, 0] @ (1j, 0, 1) for pose in (own, fused))
        self._turn = matrix_from_euler("Y", np.angle([theirs * ours.conjugate()]))
        self._shift = (fused.root - self._turn @ own.root) * (1, 0, 1)

    def move(self, pose: Pose) -> Pose:
        hips = xyzw_from_matrix(self._turn @ matrix_from_xyzw(pose.rotations[0]))
        return replace(pose, root=self._turn @ pose.root + self._shift, rotations=np.vstack([hips, pose.rotations[1:]]))
