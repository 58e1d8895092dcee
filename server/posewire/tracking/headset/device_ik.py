"""Inverse kinematics that hangs a body from the headset, with its hands on the controllers and its feet in place."""

import numpy as np

from posewire.tracking import limb_ik
from posewire.tracking.headset.history import DevicePoses
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, at_most, cross, norm, unit
from posewire_protocol.devices import WORN_ON
from posewire_protocol.rotations import blend_xyzw, matrix_between, matrix_from_xyzw, xyzw_from_matrix

_HEAD = WORN_ON[0]
_HANDS = WORN_ON[1:]
_COLLARS = np.array(skeleton.pair("Shoulder"))
_SHOULDERS = limbs.UPPER[limbs.ARMS]

_LONGEST_SHRUG_M = 0.06
_SHOULDER_FRACTION = 0.25  # of a wrist's way to its controller, which the shoulder goes too
_HALF_BENT_M = 0.12  # a limb whose middle is this far out of line takes half of a change of length by bending
_SLACK_M = np.array([[0.008], [0.008], [0.02], [0.02]])  # by which a straight arm or leg may miss its target


def hang_from_head(world: Array, offsets: Array, devices: DevicePoses) -> Array:
    """The joints' positions, for a body with these world rotations whose head is in the headset."""
    joints = skeleton.positions(world, offsets)
    return joints + (devices.positions[0] - joints[_HEAD])


def solve(world: Array, offsets: Array, devices: DevicePoses, hand_weights: Array, ankles: Array) -> Array:
    """Rewrite `world` to match the devices, each hand by its weight (2,), and to reach `ankles`. Returns the root."""
    joints = hang_from_head(world, offsets, devices)
    wrists = joints[_HANDS] + (devices.positions[1:] - joints[_HANDS]) * hand_weights[:, None]
    targets = np.concatenate([wrists, ankles])
    _shrug(world, joints, targets)

    joints = hang_from_head(world, offsets, devices)
    targets -= at_most(_stretch(joints, targets), _SLACK_M)
    limb_ik.reach(world[None], joints[None], targets[None], offsets[None])

    by_camera, by_controllers = xyzw_from_matrix(np.array([world[_HANDS], devices.rotations[1:]]))
    world[_HANDS] = matrix_from_xyzw(blend_xyzw(by_camera, by_controllers, hand_weights[:, None]))
    world[_HEAD] = devices.rotations[0]
    return joints[0]


def _shrug(world: Array, joints: Array, targets: Array) -> None:
    """Turn the collar bones, so that each shoulder goes part of its wrist's way."""
    moves = _stretch(joints, targets) * (1 - _SHOULDER_FRACTION) + (targets - joints[limbs.END]) * _SHOULDER_FRACTION
    collar_bones = joints[_SHOULDERS] - joints[_COLLARS]
    moved = collar_bones + at_most(moves[limbs.ARMS], _LONGEST_SHRUG_M)
    world[_COLLARS] = matrix_between(collar_bones, moved) @ world[_COLLARS]


def _stretch(joints: Array, targets: Array) -> Array:
    """The part (4, 3) of each limb's way to its target that it should not make by bending.

    A nearly straight elbow or knee would have to swing a long way to change the limb's length by a little.
    """
    start = joints[limbs.UPPER]
    to_end = joints[limbs.END] - start
    to_target = targets - start
    out_of_line_m = norm(cross(joints[limbs.LOWER] - start, unit(to_end)))
    return unit(to_target) * (norm(to_target) - norm(to_end)) / (1 + (out_of_line_m / _HALF_BENT_M) ** 2)
