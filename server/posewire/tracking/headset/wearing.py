"""Hang a body from the headset, with its hands on the controllers and its feet on the floor."""

import numpy as np

from posewire.tracking.bending import bend_limbs
from posewire.tracking.headset.history import Worn
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, at_most, cross, norm, unit
from posewire_protocol.devices import WORN_ON
from posewire_protocol.rotations import blend_xyzw, matrix_between, matrix_from_xyzw, xyzw_from_matrix

_HEAD, _HANDS = WORN_ON[0], WORN_ON[1:]
_COLLARS, _SHOULDERS = skeleton.pair("Shoulder"), limbs.UPPER[limbs.ARMS]
_LONGEST_SHRUG_M = 0.06
SHARED = 0.25  # of a wrist's way to its controller, which the shoulder goes too
BENT_M = 0.12  # a limb whose middle is this far out of line takes half of a change of length by bending
SLACK_M = np.array([[0.008], [0.008], [0.02], [0.02]])  # by which a straight arm or leg may miss its end


def hang(world: Array, offsets: Array, worn: Worn) -> Array:
    """The joints (22, 3) of a body with these world rotations whose head is in the headset."""
    joints = skeleton.positions(world, offsets)
    return joints + (worn.positions[0] - joints[_HEAD])


def wear(world: Array, joints: Array, offsets: Array, worn: Worn, held: Array, ankles: Array) -> None:
    """Rewrite `world` so that the head, and each hand by its share in `held` (2,), match the devices."""
    ends = np.vstack([joints[_HANDS] + (worn.positions[1:] - joints[_HANDS]) * held[:, None], ankles])
    shrug = _stiff(joints, ends) * (1 - SHARED) + (ends - joints[limbs.END]) * SHARED
    collars, shrug = joints[_SHOULDERS] - joints[_COLLARS], at_most(shrug[limbs.ARMS], _LONGEST_SHRUG_M)
    world[_COLLARS] = matrix_between(collars, collars + shrug) @ world[_COLLARS]
    joints = hang(world, offsets, worn)
    ends -= at_most(_stiff(joints, ends), SLACK_M)
    bend_limbs(world[None], joints[None], ends[None], offsets[None])
    own, theirs = xyzw_from_matrix(np.array([world[_HANDS], worn.rotations[1:]]))
    world[_HEAD], world[_HANDS] = worn.rotations[0], matrix_from_xyzw(blend_xyzw(own, theirs, held[:, None]))


def _stiff(joints: Array, ends: Array) -> Array:
    """The part (4, 3) of each limb's way to its end that it should not make by bending.

    A nearly straight elbow or knee would have to swing a long way to change the limb's length by a little.
    """
    start, middle, end = joints[limbs.UPPER], joints[limbs.LOWER], joints[limbs.END]
    bent = norm(cross(middle - start, unit(end - start)))
    return unit(ends - start) * (norm(ends - start) - norm(end - start)) / (1 + (bent / BENT_M) ** 2)
