"""Take the last shake out of joint rotations without delaying steady movement.

It is an alpha-beta filter on quaternions: each frame is blended with a prediction from the frames before it. The gap
between the two is the innovation. Real movement builds up over several frames, and a detector's blunder comes at once.
So a frame counts for less the more its innovation, averaged over the joints, exceeds that of the frames before.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking.observation import Source
from posewire.tracking.timing import TimeStep, smoothing_gain
from posewire_protocol.arrays import Array, dot, norm
from posewire_protocol.batch import Batch
from posewire_protocol.rotations import matrix_from_xyzw, xyzw_from_matrix

_ROTATION_MEMORY_S = 0.025
_INNOVATION_MEMORY_S = 0.05
_LEAD_S = 0.004  # makes up for the filter's own delay when speed changes

# Innovations are distances between unit quaternions, which is half the angle in radians.
_FIRST_INNOVATION = 0.02  # generous, since a new person's speed is not known
_ALLOWED_INNOVATION = 0.001  # however still the body was
_ALLOWED_ACCELERATION = 1.5  # per second squared: slower frames may differ by more
_ALLOWED_GROWTH = 6.0  # from the usual innovation
_ALLOWED_GROWTH_IN_PICTURES = 1.5  # our own detector is known to blunder


@dataclass
class FilterState(Batch):
    xyzw: Array  # (joints, 4)
    xyzw_per_s: Array  # (joints, 4)
    usual_innovation: Array  # (1, 1)

    @classmethod
    def new(cls, count: int, joints: int) -> Self:
        return cls(np.zeros((count, joints, 4)), np.zeros((count, joints, 4)), np.zeros((count, 1, 1)))


def change_frame(state: FilterState, rotation: Array) -> None:
    """From now on, what was measured as R is measured as `rotation` R."""
    x, y, z, w = xyzw_from_matrix(rotation)
    product = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]])  # with it, from the left
    state.xyzw = state.xyzw @ product.T
    state.xyzw_per_s = state.xyzw_per_s @ product.T


def smooth(state: FilterState, rotations: Array, source: Array, step: TimeStep) -> Array:
    """Rotation matrices (joints, 3, 3) in and out."""
    measured = xyzw_from_matrix(rotations)
    elapsed_s = step.elapsed_s[:, None]
    if np.count_nonzero(step.is_restart):
        state.xyzw[step.is_restart] = measured[step.is_restart]
        state.xyzw_per_s[step.is_restart] = 0
        state.usual_innovation[step.is_restart] = _FIRST_INNOVATION

    predicted = state.xyzw + state.xyzw_per_s * elapsed_s
    innovation = np.copysign(1, dot(measured, predicted)) * measured - predicted  # q and -q are the same rotation
    mean_innovation = norm(innovation).sum(1, keepdims=True) / innovation.shape[1] + 1e-9

    growth = np.where(source == Source.PICTURE.value, _ALLOWED_GROWTH_IN_PICTURES, _ALLOWED_GROWTH)[:, None, None]
    allowed = growth * state.usual_innovation + (_ALLOWED_INNOVATION + _ALLOWED_ACCELERATION * elapsed_s * elapsed_s)
    accepted = np.minimum(mean_innovation, allowed)
    state.usual_innovation += (accepted - state.usual_innovation) * smoothing_gain(elapsed_s, _INNOVATION_MEMORY_S)

    alpha = smoothing_gain(elapsed_s, _ROTATION_MEMORY_S) * (accepted / mean_innovation)
    beta = alpha * alpha
    state.xyzw = predicted + innovation * alpha
    state.xyzw_per_s += innovation * (beta / elapsed_s)
    return matrix_from_xyzw(state.xyzw + state.xyzw_per_s * _LEAD_S)
