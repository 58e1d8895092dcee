"""Arms held out, as in a T-pose, a balance or a dance, laid over ordinary motion.

Capture has few of them. Without these, an arm that points along the line of sight is taken to be folded.
Angles are in radians from the T-pose.
"""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.noise import drift
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import pair

_CLAVICLES = np.array(pair("Shoulder"))
_SHOULDERS = np.array(pair("UpperArm"))
_ELBOWS = np.array(pair("LowerArm"))
_SIDE_SIGNS = np.array([(1, 1, 1), (-1, -1, 1)])  # of angles about y, z and x, for the left and the right

_SYMMETRIC_CHANCE = 0.5  # that both arms move nearly alike
_ARM_CHANCE = 0.85  # that each arm of a chosen sequence is held out
_BACKWARD_RANGE = (-1.9, 0.8)  # from across the chest to behind the back
_UPWARD_RANGE = (-1.2, 1.5)  # from nearly hanging to overhead
# The clavicle follows the arm by these fractions, and starts to shrug when the arm is this far below level.
_CLAVICLE_BACKWARD = 0.15
_CLAVICLE_UPWARD = 0.25
_SHRUG_FROM = 0.4


def hold_out(rng: Generator, time: Array, local: Array, chance: Array) -> None:
    """Sweep one or both nearly straight arms slowly around the body, each sequence by its `chance` (batch,).

    `local` (batch, time, 22, 3, 3) is changed in place.
    """
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    if not len(rows):
        return
    backward_noise, upward_noise, twist_noise, elbow_noise = np.moveaxis(_slow_noise(rng, time[rows]), -1, 0)
    backward = (-0.2 + 0.55 * backward_noise).clip(*_BACKWARD_RANGE)
    upward = (0.65 * upward_noise).clip(*_UPWARD_RANGE)
    twist = 0.5 * twist_noise - 0.6 * upward  # a raised arm rolls outwards
    elbow_flexion = (0.25 + 0.35 * elbow_noise).clip(0)

    clavicle_angles = np.stack([_CLAVICLE_BACKWARD * backward, _CLAVICLE_UPWARD * (upward + _SHRUG_FROM).clip(0)], -1)
    clavicle = matrix_from_euler("YZ", clavicle_angles * _SIDE_SIGNS[:, :2])
    arm_in_chest = matrix_from_euler("YZX", np.stack([backward, upward, twist], -1) * _SIDE_SIGNS)
    elbow = matrix_from_euler("Y", (elbow_flexion * (-1, 1))[..., None])

    chosen, side = np.nonzero(rng.random((len(rows), 2)) < _ARM_CHANCE)
    targets = ((_CLAVICLES, clavicle), (_SHOULDERS, clavicle.swapaxes(-1, -2) @ arm_in_chest), (_ELBOWS, elbow))
    for joints, target in targets:
        local[rows[chosen], :, joints[side]] = target[chosen, :, side]


def _slow_noise(rng: Generator, time: Array) -> Array:
    """(sequences, time, side, 4), of about unit variance: a lasting part and a drifting one."""
    count = len(time)
    lasting = rng.normal(size=(count, 1, 2, 4))
    time_scale_s = rng.uniform(0.4, 2, count)
    noise = 0.8 * lasting + 0.6 * drift(rng, time, (2, 4), time_scale_s)
    is_symmetric = rng.random(count) < _SYMMETRIC_CHANCE
    noise[is_symmetric, :, 1] = 0.95 * noise[is_symmetric, :, 0] + 0.3 * noise[is_symmetric, :, 1]
    amplitude = rng.uniform(0.3, 1.2, (count, 1, 1, 1))
    return noise * amplitude
