"""Hang a body from the headset, with its hands on the controllers and its feet on the floor."""

import numpy as np

from posewire.tracking.bending import bend_limbs
from posewire.tracking.headset.history import Worn
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, norm, unit
from posewire_protocol.devices import WORN_ON
from posewire_protocol.rotations import blend_xyzw, matrix_between, matrix_from_xyzw, xyzw_from_matrix

_HEAD, _HANDS = WORN_ON[0], WORN_ON[1:]
_COLLARS, _SHOULDERS = skeleton.pair("Shoulder"), limbs.UPPER[limbs.ARMS]
_LONGEST_SHRUG_M = 0.06


def hang(world: Array, offsets: Array, worn: Worn) -> Array:
    """The joints (22, 3) of a body with these world rotations whose head is in the headset."""
    joints = skeleton.positions(world, offsets)
    return joints + (worn.positions[0] - joints[_HEAD])


def wear(world: Array, joints: Array, offsets: Array, worn: Worn, held: Array, ankles: Array) -> None:
    """Rewrite `world` so that the head, and each hand by its share in `held` (2,), match the devices."""
    wrists = joints[_HANDS] + (worn.positions[1:] - joints[_HANDS]) * held[:, None]
    arms, collars = wrists - joints[_SHOULDERS], joints[_SHOULDERS] - joints[_COLLARS]
    short = norm(arms) - norm(offsets[_SHOULDERS + 1]) - norm(offsets[_HANDS])
    if (short > 0).any():  # reach with the shoulder too
        world[_COLLARS] = (
            matrix_between(collars, collars + unit(arms) * short.clip(0, _LONGEST_SHRUG_M)) @ world[_COLLARS]
        )
        joints = hang(world, offsets, worn)
    bend_limbs(world[None], joints[None], np.vstack([wrists, ankles])[None], offsets[None])
    own, theirs = xyzw_from_matrix(np.array([world[_HANDS], worn.rotations[1:]]))
    world[_HEAD], world[_HANDS] = worn.rotations[0], matrix_from_xyzw(blend_xyzw(own, theirs, held[:, None]))
