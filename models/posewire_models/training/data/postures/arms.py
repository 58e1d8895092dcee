"""Arms that move between everyday poses."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.postures.keyframes import BOTH_SIDES, KEYS, Timeline, reach
from posewire_protocol import limbs
from posewire_protocol.arrays import Array, apply, cross, norm, unit
from posewire_protocol.rotations import matrix_from_euler, matrix_from_rotvec
from posewire_protocol.skeleton import pair


class _ArmPose(NamedTuple):
    chance: float
    wrist: tuple[float, float, float]  # relative to the shoulder
    spread_m: float
    elbow_direction: tuple[float, float, float]


_POSES = {
    "hanging": _ArmPose(0.22, (0.075, -0.53, 0.05), 0.025, (0.3, 0, -1)),
    "holding controllers": _ArmPose(0.16, (0.02, -0.18, 0.30), 0.11, (0.5, -1, -0.5)),
    "on the hips": _ArmPose(0.05, (0.00, -0.38, 0.03), 0.02, (1, 0, -0.5)),
    "crossed, or clasped": _ArmPose(0.06, (-0.21, -0.12, 0.17), 0.05, (0.5, -1, 0.3)),
    "ahead": _ArmPose(0.07, (-0.03, -0.03, 0.54), 0.09, (0.7, -1, 0)),
    "out to the side": _ArmPose(0.07, (0.56, -0.05, 0.06), 0.13, (0, -0.5, -1)),
    "overhead": _ArmPose(0.07, (0.07, 0.52, 0.10), 0.12, (1, 0, 0.3)),
    "at the head": _ArmPose(0.06, (-0.05, 0.16, 0.12), 0.08, (0.8, -0.6, 0.5)),
    "behind the back": _ArmPose(0.03, (-0.08, -0.42, -0.18), 0.05, (1, 0, -0.6)),
    "on the thighs": _ArmPose(0.05, (-0.02, -0.40, 0.26), 0.06, (0.6, -0.3, -1)),
    "anywhere": _ArmPose(0.16, (0.16, -0.05, 0.25), 0.27, (0.6, -0.8, -0.5)),
}
_CHANCES, _WRISTS, _SPREADS_M, _ELBOW_DIRECTIONS = (np.array(column) for column in zip(*_POSES.values(), strict=True))
_BOTH_SIDES_AXIS = np.array([(1, 1, 1), (1, -1, -1)])  # as BOTH_SIDES, for a rotation

_ONE_POSE_CHANCE = 0.35
_SYMMETRIC_CHANCE = 0.55
_ELBOW_SPREAD = 0.25
_HAND_SPREAD_RAD = (0.6, 0.15, 0.3)
_NEAREST_WRIST_M = 0.16
_FURTHEST_WRIST_M = (0.53, 0.54)  # from slightly bent to straight
# A shoulder lets a low wrist go further behind the body than a raised one.
_LOW_WRIST_M = -0.3
_LOW_WRIST_BEHIND_M = 0.3
_RAISED_WRIST_BEHIND_M = 0.12


def move_arms(rng: Generator, local: Array) -> None:
    """Set both arms' rotations in `local` (FRAMES, 22, 3, 3)."""
    pose = rng.choice(len(_POSES), (KEYS, 2), p=_CHANCES)
    noise = rng.normal(size=(3, KEYS, 2, 3))
    if rng.random() < _ONE_POSE_CHANCE:
        pose[:] = pose[0]
        noise = 0.9 * noise[:, :1] + 0.3 * noise
    if rng.random() < _SYMMETRIC_CHANCE:
        pose[:, 1] = pose[:, 0]
        noise[:, :, 1] = noise[:, :, 0] + 0.25 * noise[:, :, 1]
    wrist_noise, elbow_noise, hand_noise = noise

    wrist = _WRISTS[pose] + _SPREADS_M[pose, None] * wrist_noise
    most_behind = np.where(wrist[..., 1] < _LOW_WRIST_M, _LOW_WRIST_BEHIND_M, _RAISED_WRIST_BEHIND_M)
    wrist[..., 2] = np.maximum(wrist[..., 2], -most_behind)
    wrist = unit(wrist) * np.clip(norm(wrist), _NEAREST_WRIST_M, rng.uniform(*_FURTHEST_WRIST_M)) * BOTH_SIDES
    hinge = cross((_ELBOW_DIRECTIONS[pose] + _ELBOW_SPREAD * elbow_noise) * BOTH_SIDES, wrist)
    upper, lower = reach(wrist, hinge, limbs.ARMS)
    clavicle = _clavicles(upper)

    keys = {
        "Shoulder": clavicle,
        "UpperArm": clavicle.swapaxes(-1, -2) @ upper,
        "LowerArm": upper.swapaxes(-1, -2) @ lower,
        "Hand": matrix_from_euler("XYZ", hand_noise * _HAND_SPREAD_RAD * _BOTH_SIDES_AXIS),
    }
    timeline = Timeline(rng)
    for bone, rotations in keys.items():
        local[:, pair(bone)] = timeline.rotations(rotations)


def _clavicles(upper_arms: Array) -> Array:
    """They follow an arm that reaches ahead, and shrug with one that is raised."""
    _, upwards, ahead = np.moveaxis(apply(upper_arms, limbs.ALONG[limbs.ARMS]), -1, 0)
    forward_rad = 0.2 * ahead.clip(0)
    shrug_rad = 0.28 * (upwards + 0.6).clip(0)
    return matrix_from_rotvec(np.stack([np.zeros_like(ahead), -forward_rad, shrug_rad], -1) * _BOTH_SIDES_AXIS)
