"""Pose a VRM avatar's own bones as the person's are, so that the avatar keeps its shape.

Our rotations are what VRM calls normalised: every bone's is the identity in the T-pose. A bone whose parent node has
the world rotation P at rest, and which itself has the local rotation L, takes a normalised rotation N as P⁻¹ N P L.
"""

import numpy as np

from posewire_protocol import skeleton
from posewire_protocol.api.avatar import AvatarSkeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_xyzw, xyzw_from_matrix

_HIPS = 0
_HIPS_TO_ANKLE = skeleton.ancestry()[skeleton.pair("Foot")].mean(0)  # weights that sum the offsets of a mean leg


class Retargeting:
    def __init__(self, avatar: AvatarSkeleton) -> None:
        self.bones = [name for name in skeleton.JOINTS if name in avatar.bones]
        self._avatar = avatar
        self._joints = [skeleton.JOINTS.index(name) for name in self.bones]
        self._parents = [self._nearest_ancestor(joint) for joint in self._joints[1:]]

        rest = [avatar.bones[name] for name in self.bones]
        parent_to_world = matrix_from_xyzw(np.array([bone.parent_rotation for bone in rest]))
        self._world_to_parent = parent_to_world.swapaxes(-1, -2)
        self._bone_to_world = parent_to_world @ matrix_from_xyzw(np.array([bone.rotation for bone in rest]))
        self._rest_positions = np.array([bone.position for bone in rest])

    def local_transforms(self, root: Array, rotations: Array, offsets: Array) -> tuple[Array, Array]:
        """A position (bones, 3) and a quaternion (bones, 4) for each of `bones`, in its parent node's frame."""
        world = skeleton.world_from_local(matrix_from_xyzw(rotations))
        normalised = world[self._joints]
        normalised[1:] = world[self._parents].swapaxes(-1, -2) @ normalised[1:]
        local = self._world_to_parent @ normalised @ self._bone_to_world

        positions = self._rest_positions.copy()
        positions[_HIPS] += self._hips_displacement(root, offsets)
        return positions, xyzw_from_matrix(local)

    def _nearest_ancestor(self, joint: int) -> int:
        """Of those that the avatar has. The rotation of a bone that it lacks thus passes to that bone's children."""
        ancestor = skeleton.PARENTS[joint]
        while ancestor not in self._joints:
            ancestor = skeleton.PARENTS[ancestor]
        return ancestor

    def _hips_displacement(self, root: Array, offsets: Array) -> Array:
        """From their place at rest. Steps are scaled to the avatar's legs, so that its feet stay on the floor."""
        standing_height_m = skeleton.ANKLE_HEIGHT - _HIPS_TO_ANKLE @ offsets[:, 1]
        scale = self._avatar.hips_height_m / standing_height_m
        in_world = scale * (root - (0, standing_height_m, 0))
        return self._world_to_parent[_HIPS] @ in_world / self._avatar.hips_parent_scale
