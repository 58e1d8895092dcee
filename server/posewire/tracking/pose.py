"""What the tracker returns for a frame."""

from dataclasses import dataclass, replace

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
    rotations: Array  # (joints, 4) x, y, z, w, each relative to the joint's parent
    offsets: Array  # (joints, 3) the skeleton as measured so far
    contacts: Array  # (2,) from 0 to 1: how firmly the left and the right foot are planted
    keypoints: Array | None = None  # (27, 3) the pixels and confidences behind it, as in `posewire_models.inputs`
    seen: bool = False  # by the camera; a headset alone also gives a tracked body
    fused: bool = False  # with a headset, whose space it is then in
    floor_m: float = 0.0  # how high the floor is in that space, if not at 0; add it to heights to match the headset's
    tree: skeleton.JointTree = skeleton.BODY  # the joints that the rows of `rotations` and `offsets` stand for
    is_repeat: bool = False  # of the newest pose, for a frame from a camera that does not lead

    def held_at(self, t: float) -> "Pose":
        """The same body at a later time, when nobody is there."""
        return replace(self, t=t, tracked=False, seen=False, fused=False, keypoints=None)

    def world_rotations(self) -> Array:
        """Every joint's rotation in the world, (joints, 3, 3)."""
        return skeleton.world_from_local(matrix_from_xyzw(self.rotations), self.tree.parents)

    def positions(self) -> Array:
        """Every joint's place in the world, (joints, 3)."""
        return self.root + skeleton.positions(self.world_rotations(), self.offsets, self.tree)


def t_pose(offsets: Array) -> Pose:
    """Standing at the origin, untracked."""
    ankles = (skeleton.ancestry() @ offsets)[skeleton.pair("Foot")]
    root = np.array([0, skeleton.ANKLE_HEIGHT - ankles[:, 1].mean(), 0])
    unrotated = np.tile([0.0, 0, 0, 1], (len(offsets), 1))
    return Pose(t=0.0, tracked=False, root=root, rotations=unrotated, offsets=offsets, contacts=np.zeros(2))
