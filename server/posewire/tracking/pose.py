"""What the tracker returns for a frame."""

from dataclasses import dataclass

import numpy as np

from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_xyzw


@dataclass(frozen=True)
class Pose:
    """A body in the world: metres, +Y up, the floor at Y = 0, and +Z towards the camera.

    When `tracked` is false, nobody was there, and the rest repeats the last pose (or a T-pose before the first).
    """

    t: float
    tracked: bool
    root: Array  # (3,) the hips' position
    rotations: Array  # (22, 4) x, y, z, w, each relative to the joint's parent
    offsets: Array  # (22, 3) the skeleton as measured so far
    contacts: Array  # (2,) from 0 to 1: how firmly the left and the right foot are planted
    keypoints: Array | None = None  # (27, 3) the pixels and confidences behind it, as in `posewire_models.inputs`
    seen: bool = False  # by the camera; a headset alone also gives a tracked body
    fused: bool = False  # with a headset, whose space it is then in

    def world_rotations(self) -> Array:
        """Every joint's rotation in the world, (22, 3, 3)."""
        return skeleton.world_from_local(matrix_from_xyzw(self.rotations))

    def positions(self) -> Array:
        """Every joint's place in the world, (22, 3)."""
        return self.root + skeleton.positions(self.world_rotations(), self.offsets)


def t_pose(offsets: Array) -> Pose:
    """Standing at the origin, untracked."""
    hips = skeleton.ANKLE_HEIGHT - (skeleton.ancestry() @ offsets)[skeleton.pair("Foot"), 1].mean()
    return Pose(0.0, False, np.array([0, hips, 0]), np.tile([0.0, 0, 0, 1], (len(offsets), 1)), offsets, np.zeros(2))
