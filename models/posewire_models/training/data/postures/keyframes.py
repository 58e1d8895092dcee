"""What all synthetic postures are built from: a timeline of key poses, and the standard body's limbs."""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.clip import RATE
from posewire_protocol import limbs
from posewire_protocol.arrays import Array, norm
from posewire_protocol.resampling import Resampling
from posewire_protocol.rotations import matrix_from_euler, matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, OFFSETS

SECONDS = 4
FRAMES = SECONDS * RATE
KEYS = 7

SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest")]
NECK = [JOINTS.index(name) for name in ("Neck", "Head")]
BOTH_SIDES = np.array([(1, 1, 1), (-1, 1, 1)])  # times a left position: itself, then its mirror image
UPPER_LENGTHS = norm(OFFSETS[limbs.LOWER])
LOWER_LENGTHS = norm(OFFSETS[limbs.END])

_MOVING_FRACTIONS = [1, 1, 0.7]  # of the time between two keys; the rest is a hold


class Timeline:
    """Random moments for the key poses, with holds between the moves."""

    def __init__(self, rng: Generator, slowest_move_s: float = 1.8) -> None:
        moves_s = rng.uniform(0.45, 1, KEYS - 1) * rng.uniform(0.8, slowest_move_s)
        position = np.interp(np.arange(FRAMES) / RATE, np.r_[0, moves_s.cumsum()], np.arange(KEYS))
        key = np.minimum(position.astype(int), KEYS - 2)
        progress = np.minimum((position - key) / rng.choice(_MOVING_FRACTIONS, KEYS)[key], 1)
        minimum_jerk = progress**3 * (10 - 15 * progress + 6 * progress**2)
        self._resampling = Resampling(key, key + 1, minimum_jerk)

    def values(self, keys: Array) -> Array:
        """From (KEYS, *) to (FRAMES, *)."""
        return self._resampling.linear(keys)

    def rotations(self, keys: Array) -> Array:
        return matrix_from_xyzw(self._resampling.quaternions(xyzw_from_matrix(keys)))


def rotation(degrees: Array) -> Array:
    """From pitch forwards, yaw to the left and roll to the right (*, 3)."""
    return matrix_from_euler("YXZ", np.radians(degrees[..., [1, 0, 2]]))


def yaw_rotation(degrees: Array) -> Array:
    return matrix_from_euler("Y", np.radians(degrees)[..., None])


def reach(target: Array, hinge: Array, which: slice) -> tuple[Array, Array]:
    """`limbs.reach` for the standard body's arms or legs."""
    return limbs.reach(target, hinge, UPPER_LENGTHS[which], LOWER_LENGTHS[which], which)
