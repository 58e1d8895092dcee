"""Arms held out, as in a T-pose, a balance or a dance, laid over ordinary motion. `local` is changed in place.

Capture has few of them. Without these, an arm that points along the line of sight is taken to be folded.
"""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.faults import drift
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import pair

_COLLARS, _SHOULDERS, _ELBOWS = (np.array(pair(bone)) for bone in ("Shoulder", "UpperArm", "LowerArm"))
_MIRRORED = np.array([(1, 1, 1), (-1, -1, 1)])  # angles about y, z and x, for the left and the right


def hold_out(rng: Generator, time: Array, local: Array, chance: Array) -> None:
    """Sweep one or both nearly straight arms slowly around the body, each sequence by its `chance` (batch,)."""
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    count = len(rows)
    if not count:
        return
    wander = rng.normal(size=(count, 1, 2, 4)) * 0.8 + 0.6 * drift(rng, time[rows], (2, 4), rng.uniform(0.4, 2, count))
    alike = rng.random(count) < 0.5
    wander[alike, :, 1] = 0.95 * wander[alike, :, 0] + 0.3 * wander[alike, :, 1]
    wander *= rng.uniform(0.3, 1.2, (count, 1, 1, 1))
    back = (-0.2 + 0.55 * wander[..., 0]).clip(-1.9, 0.8)
    up = (0.65 * wander[..., 1]).clip(-1.2, 1.5)
    arm = np.stack([back, up, 0.5 * wander[..., 2] - 0.6 * up], -1) * _MIRRORED
    collar = matrix_from_euler("YZ", np.stack([0.15 * back, 0.25 * (up + 0.4).clip(0)], -1) * _MIRRORED[:, :2])
    bend = (0.25 + 0.35 * wander[..., 3]).clip(0) * (-1, 1)
    targets = collar, collar.swapaxes(-1, -2) @ matrix_from_euler("YZX", arm), matrix_from_euler("Y", bend[..., None])
    which, side = np.nonzero(rng.random((count, 2)) < 0.85)
    for joints, target in zip((_COLLARS, _SHOULDERS, _ELBOWS), targets, strict=True):
        local[rows[which], :, joints[side]] = target[which, :, side]
