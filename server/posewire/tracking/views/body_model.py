"""How the measured joints move when a body is changed a little.

A change is a shift of the root, a rotation vector for each of PARTS, and an amount for each proportion. A part turns
its bones about their own starts, and carries the bones beyond them along unturned. Parts overlap, so that a trunk, or
the whole body, can turn more cheaply than each of its bones in turn.
"""

from typing import NamedTuple, Self

import numpy as np

from posewire.tracking.views import joint_rays
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, apply, cross
from posewire_protocol.rotations import matrix_from_rotvec

# The joints that each part turns, and the standard deviation in radians of the lifter's error in it.
_TRUNK_PARTS = (
    (skeleton.JOINTS, 0.05),
    (("Hips",), 0.06),
    (("Spine", "Chest", "UpperChest", "Neck", "Head", "LeftShoulder", "RightShoulder"), 0.06),
    (("Neck", "Head"), 0.12),
)
_SIDE_PARTS = (
    (("Shoulder",), 0.08),
    (("UpperArm",), 0.12),
    (("LowerArm", "Hand"), 0.16),
    (("UpperLeg",), 0.07),
    (("LowerLeg",), 0.08),
)
PARTS = _TRUNK_PARTS + tuple(
    (tuple(side + bone for bone in bones), deviation) for side in skeleton.SIDES for bones, deviation in _SIDE_PARTS
)

ROOT = slice(0, 3)
ROTATIONS = slice(3, 3 + 3 * len(PARTS))
PROPORTIONS = slice(ROTATIONS.stop, ROTATIONS.stop + len(skeleton.PROPORTIONS))
UNKNOWNS = PROPORTIONS.stop

_ROTATED_BY = np.array([[joint in joints for joints, _ in PARTS] for joint in skeleton.JOINTS], float)  # (22, parts)
_PARENTS = np.maximum(skeleton.PARENTS, 0)
_CHAINS = skeleton.ancestry()[joint_rays.JOINTS].astype(float)  # (13, 22) the bones between the root and each joint
_LEVERS = _CHAINS[:, None] * _ROTATED_BY[_PARENTS].T  # (13, parts, 22)
_STRETCHES = _CHAINS[:, None] * np.eye(len(skeleton.PROPORTIONS))[skeleton.PROPORTION_OF].T  # (13, 9, 22)
_SKEW = cross(np.eye(3)[None], np.eye(3)[:, None]).reshape(3, 9)  # a lever times this: how it moves with each axis


class Body(NamedTuple):
    root: Array  # (3,)
    rotations: Array  # (22, 3, 3), each relative to the camera
    proportions: Array  # (9,)

    def changed_by(self, change: Array) -> Self:
        changes = matrix_from_rotvec(_ROTATED_BY @ change[ROTATIONS].reshape(-1, 3))
        return type(self)(self.root + change[ROOT], changes @ self.rotations, self.proportions + change[PROPORTIONS])


def predict(body: Body) -> Array:
    """The measured joints (13, 3)."""
    return body.root + _CHAINS @ apply(body.rotations[_PARENTS], skeleton.offsets_for(body.proportions))


def jacobian(body: Body) -> Array:
    """The derivative (13, 3, unknowns) of `predict` by a change."""
    standard_bones = apply(body.rotations[_PARENTS], skeleton.OFFSETS)
    levers = _LEVERS @ (standard_bones * body.proportions[skeleton.PROPORTION_OF, None])
    derivative = np.empty((len(levers), UNKNOWNS, 3))
    derivative[:, ROOT] = np.eye(3)
    derivative[:, ROTATIONS] = (levers @ _SKEW).reshape(len(levers), -1, 3)
    derivative[:, PROPORTIONS] = _STRETCHES @ standard_bones
    return derivative.swapaxes(1, 2)
