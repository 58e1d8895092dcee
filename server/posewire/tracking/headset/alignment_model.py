"""What the camera should see of the devices, given where it stands in the headset's space.

The camera's extrinsics are a rotation R from its frame to the headset's space, and one point, the pivot, that is at
p in that space and at c in the camera's frame. The devices are read `delay` after the frame's own time t. Then

    a device at x(t + delay)  is seen at  Rᵀ (x - p) + c
    a direction a             is seen as  Rᵀ a

Six vectors are compared: the head, each wrist from the head, the head's left and forward axes, and up. Measuring a
wrist from the head cancels the camera's error in the person's distance.

A small change of the seven unknowns is (ω, Δc, Δdelay), where R becomes R exp(ω).
"""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from posewire.tracking.headset.history import DevicePoses
from posewire_protocol.arrays import Array, cross
from posewire_protocol.rotations import matrix_from_rotvec

ROTATION = slice(0, 3)
SHIFT = slice(3, 6)
DELAY = 6
UNKNOWNS = 7

HEAD = 0
WRISTS = slice(1, 3)
POSITIONS = slice(0, 3)
DIRECTIONS = slice(3, 6)

_LONGEST_DELAY_S = 0.4
_UP = np.array([[0.0, 1, 0]])
_IDENTITY = np.eye(3)


@dataclass(frozen=True)
class Extrinsics:
    headset_from_camera: Array = field(default_factory=lambda: np.eye(3))  # R
    pivot: Array = field(default_factory=lambda: np.zeros(3))  # p: near the person, so that R and c hardly interact
    pivot_in_camera: Array = field(default_factory=lambda: np.zeros(3))  # c
    delay_s: float = 0.0

    @property
    def camera_position(self) -> Array:
        """In the headset's space."""
        return self.pivot - self.headset_from_camera @ self.pivot_in_camera

    def changed_by(self, change: Array) -> Self:
        return replace(
            self,
            headset_from_camera=self.headset_from_camera @ matrix_from_rotvec(change[ROTATION]),
            pivot_in_camera=self.pivot_in_camera + change[SHIFT],
            delay_s=min(max(self.delay_s + change[DELAY].item(), -_LONGEST_DELAY_S), _LONGEST_DELAY_S),
        )


def compared_vectors(positions: Array, head_rotation: Array, up: Array) -> Array:
    """The six vectors (6, 3), from the head's and the wrists' positions in any one frame."""
    vectors = np.concatenate([positions, head_rotation.T[::2], up.reshape(1, 3)])
    vectors[WRISTS] -= vectors[HEAD]
    return vectors


def predict(extrinsics: Extrinsics, devices: DevicePoses) -> Array:
    """The six vectors as the camera should see them. The residual is what it does see, less this."""
    vectors = compared_vectors(devices.positions - extrinsics.pivot, devices.rotations[HEAD], _UP)
    predicted = vectors @ extrinsics.headset_from_camera
    predicted[HEAD] += extrinsics.pivot_in_camera
    return predicted


def jacobian(extrinsics: Extrinsics, devices: DevicePoses, predicted: Array) -> Array:
    """The derivative (6, 3, 7) of `predict`, whose result is `predicted`, by a change of the unknowns."""
    levers = predicted.copy()
    levers[HEAD] -= extrinsics.pivot_in_camera
    velocities = devices.velocities @ extrinsics.headset_from_camera
    velocities[WRISTS] -= velocities[HEAD]

    derivative = np.zeros((len(predicted), 3, UNKNOWNS))
    derivative[..., ROTATION] = cross(_IDENTITY, levers[:, None])  # exp(-ω) v is about v + v × ω
    derivative[HEAD, :, SHIFT] = _IDENTITY
    derivative[POSITIONS, :, DELAY] = velocities  # how fast the head turns is not known, and is left out
    return derivative


def best_yaw(source: Array, target: Array) -> float:
    """The rotation about +Y that takes vectors (count, 3) nearest to others, by least squares."""
    sine = source[:, 2] @ target[:, 0] - source[:, 0] @ target[:, 2]
    cosine = source[:, 2] @ target[:, 2] + source[:, 0] @ target[:, 0]
    return math.atan2(sine, cosine)
