"""Inverse kinematics for arms and legs, whose elbows and knees are hinges that bend one way."""

import numpy as np

from posewire_protocol.arrays import Array, cross, dot, norm, unit
from posewire_protocol.skeleton import pair

# Limbs are ordered left arm, right arm, left leg, right leg.
ARMS = slice(0, 2)
LEGS = slice(2, 4)
UPPER = np.array(pair("UpperArm") + pair("UpperLeg"))
LOWER = UPPER + 1
END = UPPER + 2

# At rest: the direction in which each limb points, and the axis about which a positive angle flexes it.
ALONG = np.array([(1, 0, 0), (-1, 0, 0), (0, -1, 0), (0, -1, 0)], np.float32)
HINGE = np.array([(0, -1, 0), (0, 1, 0), (1, 0, 0), (1, 0, 0)], np.float32)
REST_AXES = np.stack([ALONG, HINGE, cross(ALONG, HINGE)], -2)
_TIGHTEST_FOLD = 0.2  # of the limb's length, between its two ends


def reach(
    target: Array, hinge: Array, upper_length: Array, lower_length: Array, limbs: slice = slice(None)
) -> tuple[Array, Array]:
    """World rotations (*, limbs, 3, 3) of the upper and of the lower bones that put each limb's end at `target`.

    `target` (*, limbs, 3) is relative to the shoulder or hip; one that is too far is pointed at. `hinge` is the wanted
    world axis of the elbow or knee, and is kept as nearly as the target allows. Lengths are (*, limbs, 1).
    """
    length = upper_length + lower_length
    distance = np.minimum(np.maximum(norm(target), _TIGHTEST_FOLD * length), length)
    along = unit(target)
    hinge = unit(hinge - along * dot(hinge, along))
    outward = cross(along, hinge)  # where the elbow or knee points
    # By the law of cosines: how far along the line to the target the elbow or knee is.
    middle = (upper_length**2 - lower_length**2 + distance**2) / (2 * distance)
    joint = along * middle + outward * np.sqrt(np.maximum(upper_length**2 - middle**2, 0))
    bones = unit(np.array([joint, along * distance - joint]))
    axes = np.empty((*bones.shape, 3), bones.dtype)
    axes[..., 0] = bones
    axes[..., 1] = hinge
    axes[..., 2] = cross(bones, hinge)
    upper, lower = axes @ REST_AXES[limbs]
    return upper, lower
