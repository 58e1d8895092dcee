"""The humanoid body's joints and proportions, and forward kinematics for any tree of joints.

Right-handed, metres, +Y up. At zero rotation it stands in a T-pose facing +Z, with its left at +X.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from posewire_protocol.arrays import Array, apply
from posewire_protocol.mirroring import mirror_indices


@dataclass(frozen=True, eq=False)
class JointTree:
    """Which joints a skeleton has, however many. Bone lengths are apart, since they differ from person to person."""

    names: tuple[str, ...]
    parents: tuple[int, ...]  # parents come before their children, and the root's is -1, as in the protocol
    end_sites: Mapping[str, tuple[float, float, float]]  # for each joint with no children: its bone's end, in metres


SIDES = ("Left", "Right")

# Name, parent, offset in a 1.70 m body, and the proportion that scales the offset.
_TRUNK = (
    ("Spine", "Hips", (0, 0.10, -0.02), "trunk"),
    ("Chest", "Spine", (0, 0.12, 0), "trunk"),
    ("UpperChest", "Chest", (0, 0.12, 0), "trunk"),
    ("Neck", "UpperChest", (0, 0.19, 0), "trunk"),
    ("Head", "Neck", (0, 0.12, 0.02), "neck"),
)
_ARM = (
    ("{}Shoulder", "UpperChest", (0.03, 0.145, 0.01), "trunk"),
    ("{}UpperArm", "{}Shoulder", (0.145, 0, 0), "shoulders"),
    ("{}LowerArm", "{}UpperArm", (0.285, 0, 0), "upper_arm"),
    ("{}Hand", "{}LowerArm", (0.255, 0, 0), "forearm"),
)
_LEG = (
    ("{}UpperLeg", "Hips", (0.088, 0, 0), "hips"),
    ("{}LowerLeg", "{}UpperLeg", (0, -0.415, 0), "thigh"),
    ("{}Foot", "{}LowerLeg", (0, -0.41, 0), "shin"),
    ("{}Toes", "{}Foot", (0, -0.055, 0.13), "foot"),
)
_BONES = _TRUNK + tuple(
    (name.format(side), parent.format(side), (sign * x, y, z), proportion)
    for limb in (_ARM, _LEG)
    for side, sign in zip(SIDES, (1, -1), strict=True)
    for name, parent, (x, y, z), proportion in limb
)

JOINTS = ("Hips", *(bone[0] for bone in _BONES))
PARENTS = (-1, *(JOINTS.index(bone[1]) for bone in _BONES))
PROPORTIONS = ("trunk", "neck", "shoulders", "upper_arm", "forearm", "hips", "thigh", "shin", "foot")
OFFSETS = np.array([(0, 0, 0), *(bone[2] for bone in _BONES)], np.float32)
END_SITES: dict[str, tuple[float, float, float]] = {
    "Head": (0, 0.15, 0),
    "LeftHand": (0.09, 0, 0),
    "RightHand": (-0.09, 0, 0),
    "LeftToes": (0, 0, 0.06),
    "RightToes": (0, 0, 0.06),
}
BODY = JointTree(JOINTS, PARENTS, END_SITES)
ANKLE_HEIGHT = 0.075  # metres above the floor, when standing

# For each joint, the index in PROPORTIONS of what scales its offset, and the same joint on the body's other side.
PROPORTION_OF = np.array([0, *(PROPORTIONS.index(bone[3]) for bone in _BONES)])
MIRROR = np.array(mirror_indices(JOINTS))


def pair(bone: str) -> list[int]:
    """The left and the right joint's index: `pair("Foot")`."""
    return [JOINTS.index(side + bone) for side in SIDES]


# How far above the floor each joint's centre is when that part of the body rests on it.
FLESH = np.full(len(JOINTS), 0.1, np.float32)
FLESH[pair("Foot")] = ANKLE_HEIGHT
FLESH[pair("Toes")] = 0.02
FLESH[pair("LowerLeg")] = 0.06
FLESH[pair("Hand") + pair("LowerArm")] = 0.03


def offsets_for(proportions: Array) -> Array:
    """Offsets (*, 22, 3) of a body whose bones are `proportions` (*, 9) times the standard ones."""
    return OFFSETS * proportions[..., PROPORTION_OF, None]


def ancestry(parents: Sequence[int] = PARENTS) -> Array:
    """(joints, joints): 1 where the column is the row's joint or one of its ancestors."""
    matrix = np.eye(len(parents), dtype=np.float32)
    for joint, parent in enumerate(parents):
        if parent >= 0:
            matrix[joint] += matrix[parent]
    return matrix


@lru_cache(maxsize=8)
def _tables(tree: JointTree) -> tuple[Array, Array]:
    """Each joint's parent, with the root as its own, and the tree's `ancestry`."""
    return np.maximum(tree.parents, 0), ancestry(tree.parents)


_ANKLE_TO_HEAD = ancestry()[JOINTS.index("Head")] - ancestry()[JOINTS.index("LeftFoot")]
_BEYOND_JOINTS_M = END_SITES["Head"][1] + ANKLE_HEIGHT


def world_from_local(local: Array, parents: Sequence[int] = PARENTS) -> Array:
    """Chain rotations (*, joints, 3, 3) down the tree. Parents come before their children."""
    world = local.copy()
    for joint, parent in enumerate(parents):
        if parent >= 0:
            world[..., joint, :, :] = world[..., parent, :, :] @ local[..., joint, :, :]
    return world


def local_from_world(world: Array, tree: JointTree = BODY) -> Array:
    """Each joint's rotation (*, joints, 3, 3) relative to its parent's."""
    parents, _ = _tables(tree)
    local = world.take(parents, -3).swapaxes(-1, -2) @ world
    local[..., 0, :, :] = world[..., 0, :, :]
    return local


def positions(world: Array, offsets: Array, tree: JointTree = BODY) -> Array:
    """Joint positions (*, joints, 3) relative to the root, from world rotations (*, joints, 3, 3)."""
    parents, chains = _tables(tree)
    return chains @ apply(world.take(parents, -3), offsets)


def lowest_point(joints: Array) -> Array:
    """The height (*,) of the lowest bit of flesh around joints at (*, 22, 3)."""
    return (joints[..., 1] - FLESH).min(-1)


def scale_for(offsets: Array, height_m: Array | float) -> Array:
    """The factor (*,) for `offsets` (*, 22, 3) that makes the body this tall from soles to crown."""
    return (height_m - _BEYOND_JOINTS_M) / (offsets[..., 1] @ _ANKLE_TO_HEAD)


def height_of(offsets: Array) -> Array:
    """(*, 22, 3) to (*,), from soles to crown."""
    return offsets[..., 1] @ _ANKLE_TO_HEAD + _BEYOND_JOINTS_M
