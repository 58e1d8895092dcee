"""MocapNET's data: one figure at random places and headings, as 323 inputs for each half, with its BVH channels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.clip import TrainingClip
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, apply
from posewire_protocol.rotations import matrix_from_euler, matrix_from_xyzw, zxy_from_matrix
from posewire_protocol.skeleton import JOINTS, SIDES

POINTS_A_HALF = 17
INPUTS = 2 * POINTS_A_HALF + POINTS_A_HALF**2
HEADING_CHANNEL = 5  # the root's rotation about Y


def _both(*names: str) -> list[str]:
    return [name.replace("*", side) for name in names for side in SIDES]


@dataclass(frozen=True)
class BodyHalf:
    points: list[str]  # 17 of them; "a+b" is midway. The first two give the upright direction
    joints: list[str]  # whose three rotation channels it regresses
    has_position: bool = False

    @property
    def channels(self) -> list[int]:
        """Columns of a BVH frame: the root's position, then each joint's Z, X and Y."""
        rotations = [3 + 3 * JOINTS.index(joint) + axis for joint in self.joints for axis in range(3)]
        return [0, 1, 2] * self.has_position + rotations


# Encoders are independent, so those of the head, hands and feet, which move no scored joint, are left out.
HALVES = {
    "upper": BodyHalf(
        [
            *("Hips", "Neck", "Head"),
            *_both("*UpperArm", "*LowerArm", "*Hand", "*UpperLeg"),
            *_both("*UpperArm+*LowerArm", "*LowerArm+*Hand", "*UpperArm+*UpperLeg"),
        ],
        ["Hips", "Spine", "Chest", "UpperChest", *_both("*Shoulder", "*UpperArm", "*LowerArm")],
        has_position=True,
    ),
    "lower": BodyHalf(
        [
            *("Hips", "Neck", "Hips+Neck"),
            *_both("*UpperLeg", "*LowerLeg", "*Foot", "*Toes"),
            *_both("*UpperLeg+*LowerLeg", "*LowerLeg+*Foot", "*UpperArm"),
        ],
        _both("*UpperLeg", "*LowerLeg"),
    ),
}
SCORED = [
    JOINTS.index(n) for n in ("Neck", *_both("*UpperArm", "*LowerArm", "*Hand", "*UpperLeg", "*LowerLeg", "*Foot"))
]

_FOCAL = np.array([0.8, 0.8 * 16 / 9], np.float32)  # in widths and heights of a 16:9 picture
_DISTANCES_M = (3.0, 6.0)
_MOST_TILT = np.radians(15)
_MARGIN_M = 1  # between the hips and the picture's edge
_AT_ONCE = 10_000


class Samples(NamedTuple):
    inputs: dict[str, Array]  # (count, 323) for each half
    channels: Array  # (count, 69) BVH frames in metres and radians, in the camera's frame


def draw(rng: Generator, clips: list[TrainingClip], count: int) -> Samples:
    poses = np.concatenate([clip.xyzw for clip in clips])
    inputs = {name: np.empty((count, INPUTS), np.float32) for name in HALVES}
    channels = np.empty((count, 3 + 3 * len(JOINTS)), np.float32)
    order = np.resize(rng.permutation(len(poses)), count)
    for start in range(0, count, _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        local = matrix_from_xyzw(poses[order[part]])
        angles = rng.uniform(-1, 1, (len(local), 3)) * (_MOST_TILT, _MOST_TILT, np.pi)
        local[:, 0] = matrix_from_euler("ZXY", angles) @ local[:, 0]
        depth = rng.uniform(*_DISTANCES_M, (len(local), 1))
        across = rng.uniform(-1, 1, (len(local), 2)) * (depth / _FOCAL / 2 - _MARGIN_M)
        root = np.hstack([across, -depth]).astype(np.float32)
        joints = _positions(local) + root[:, None]
        picture = joints[..., :2] / -joints[..., 2:] * _FOCAL
        channels[part] = np.hstack([root, zxy_from_matrix(local).reshape(len(local), -1)])
        for name, half in HALVES.items():
            inputs[name][part] = describe(_mix(half.points) @ picture)
    return Samples(inputs, channels)


def describe(points: Array) -> Array:
    """Points (*, 17, 2) as fractions of the picture, then the bearing from each to each with the body upright."""
    square = points / _FOCAL
    x, y = np.moveaxis(square[..., 1, :] - square[..., 0, :], -1, 0)
    upright = apply(np.stack([y, -x, x, y], -1).reshape(*x.shape, 1, 2, 2), square)
    right, up = (axis[..., None, :] - axis[..., :, None] for axis in np.moveaxis(upright, -1, 0))
    bearings = np.arctan2(up, right)
    return np.concatenate([points.reshape(*x.shape, -1), bearings.reshape(*x.shape, -1)], -1)


def scored_joints(channels: Array) -> Array:
    """Where BVH frames put the joints that the paper scores."""
    return _positions(matrix_from_euler("ZXY", channels[:, 3:].reshape(len(channels), -1, 3)))[:, SCORED]


def _positions(local: Array) -> Array:
    return skeleton.positions(skeleton.world_from_local(local), skeleton.OFFSETS)


def _mix(points: list[str]) -> Array:
    """(points, joints): each point as a mean of joints."""
    weights = np.array([[joint in point.split("+") for joint in JOINTS] for point in points], np.float32)
    return weights / weights.sum(1, keepdims=True)
