"""Random cameras, from the floor to the ceiling, roughly aimed at a body."""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.framing import SHOULDERS_LEVEL, TOP_LEVEL, BatchFraming, choose_framing
from posewire_models.training.data.noise import choice
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import pair

_LOG_DISTANCE_M = (1.2, 0.4)  # mean and standard deviation: about 3.3 m
_NEAREST_M = 1.3  # to anywhere that the hips go
_ON_FURNITURE_CHANCE = 0.75
_ON_FURNITURE_HEIGHTS_M = (0.3, 1.9)
_ANY_HEIGHTS_M = (0.05, 3.2)
_IN_FRONT_CHANCE = 0.3  # other cameras are anywhere around the body
_IN_FRONT_SPREAD_RAD = 0.7
_PITCH_GAINS = (0.5, 1.1)  # of the pitch that would aim at the body; people prop phones nearer to level
_PITCH_ERROR_RAD = 0.09
_YAW_ERROR_RAD = 0.15
_ROLL_ERROR_CHANCES = {0.035: 0.8, 0.25: 0.2}  # of each standard deviation, in radians
_QUARTER_TURN_CHANCES = {0: 0.965, 1: 0.015, 2: 0.005, 3: 0.015}  # of a picture on its side, or upside down

# A picture that shows part of the body is aimed at that part, and from nearer.
_AIM_SHIFT = 1.2  # times the height from the body's middle to the shoulders, if all below those were cut off
_DISTANCE_SAVED = 0.6  # likewise
_NEAREST_CUT_M = 1.1
_CLOSE_UP_DISTANCES_M = (0.55, 1.2)
_CLOSE_UP_HEIGHTS_M = (-0.25, 0.4)  # above the shoulders
_CLOSE_UP_IN_FRONT_CHANCE = 0.9


def choose_cameras(rng: Generator, joints: Array, framing: BatchFraming | None = None) -> tuple[Array, Array]:
    """Camera-to-world rotations (batch, 3, 3) and positions (batch, 3), for joints (batch, time, 22, 3).

    Without a `framing`, each shows the whole body.
    """
    batch = len(joints)
    framing = framing or choose_framing(rng, batch, "whole")
    target = joints.mean((1, 2))
    travel = norm((joints[:, :, 0] - target[:, None]) * (1, 0, 1)).max((1, 2))
    distance = np.maximum(np.exp(rng.normal(*_LOG_DISTANCE_M, batch)), travel + _NEAREST_M)
    is_on_furniture = rng.random(batch) < _ON_FURNITURE_CHANCE
    height = np.where(
        is_on_furniture, rng.uniform(*_ON_FURNITURE_HEIGHTS_M, batch), rng.uniform(*_ANY_HEIGHTS_M, batch)
    )

    left_shoulder, right_shoulder = joints[:, 0, pair("UpperArm")].swapaxes(0, 1)
    chest = (left_shoulder + right_shoulder) / 2
    cut_below = framing.bottom * ~framing.is_furniture / SHOULDERS_LEVEL
    cut_above = (TOP_LEVEL - framing.top) / SHOULDERS_LEVEL
    target[:, 1] += _AIM_SHIFT * (cut_below - cut_above) * (chest[:, 1] - target[:, 1])
    distance = np.maximum(distance * (1 - _DISTANCE_SAVED * (cut_below + cut_above)), travel + _NEAREST_CUT_M)
    is_close_up = framing.is_close_up
    target[is_close_up] = chest[is_close_up]
    distance = np.where(is_close_up, travel + rng.uniform(*_CLOSE_UP_DISTANCES_M, batch), distance)
    height = np.where(is_close_up, chest[:, 1] + rng.uniform(*_CLOSE_UP_HEIGHTS_M, batch), height)

    leftwards = left_shoulder - right_shoulder
    facing = np.arctan2(-leftwards[:, 2], leftwards[:, 0])
    is_in_front = rng.random(batch) < np.where(is_close_up, _CLOSE_UP_IN_FRONT_CHANCE, _IN_FRONT_CHANCE)
    around = np.where(is_in_front, rng.normal(0, _IN_FRONT_SPREAD_RAD, batch), rng.uniform(-np.pi, np.pi, batch))
    bearing = facing + around
    x = target[:, 0] + distance * np.sin(bearing)
    z = target[:, 2] + distance * np.cos(bearing)

    pitch = np.arctan2(target[:, 1] - height, distance) * rng.uniform(*_PITCH_GAINS, batch)
    pitch += rng.normal(0, _PITCH_ERROR_RAD, batch)
    roll = rng.normal(size=batch) * choice(rng, _ROLL_ERROR_CHANCES, (batch,))
    roll += np.pi / 2 * choice(rng, _QUARTER_TURN_CHANCES, (batch,))
    yaw = bearing + rng.normal(0, _YAW_ERROR_RAD, batch)
    camera_to_world = matrix_from_euler("YXZ", np.stack([yaw, pitch, roll], -1))
    return camera_to_world.astype(np.float32), np.stack([x, height, z], -1).astype(np.float32)
