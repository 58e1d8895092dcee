"""Sitting on the floor, kneeling and lying, with some fidgeting."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.postures.keyframes import (
    BOTH_SIDES,
    KEYS,
    SPINE,
    Timeline,
    reach,
    rotation,
    yaw_rotation,
)
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, cross
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import OFFSETS, pair

_LegAngles = tuple[int, int, int, int, int]  # the hip's flexion, abduction and outward rotation; knee and ankle flexion


class _FloorPose(NamedTuple):
    trunk: tuple[int, int, int]  # the pelvis's pitch and roll, and the spine's bend
    leg: _LegAngles
    other_leg: _LegAngles | None = None  # where they differ
    is_on_hands: bool = False


_POSES = (
    _FloorPose((-20, 0, 25), (72, 10, 10, 8, 25)),  # sitting, legs out
    _FloorPose((-30, 0, 35), (110, 10, 5, 115, 25)),  # sitting, knees up
    _FloorPose((-15, 0, 25), (85, 45, 70, 130, 25)),  # cross-legged
    _FloorPose((0, 0, 0), (5, 5, 0, 98, 55)),  # kneeling
    _FloorPose((0, 0, 10), (65, 8, 0, 152, 65)),  # sitting on the heels
    _FloorPose((0, 0, 5), (88, 6, 0, 90, 0), (0, 4, 0, 98, 15)),  # on one knee
    _FloorPose((80, 0, 5), (85, 6, 0, 98, 45), is_on_hands=True),  # on all fours
    _FloorPose((72, 0, 0), (5, 4, 0, 3, 0), is_on_hands=True),  # plank
    _FloorPose((-90, 0, 3), (3, 8, 15, 5, 25)),  # on the back
    _FloorPose((-92, 0, 15), (55, 7, 0, 105, 35)),  # on the back, knees up
    _FloorPose((-92, 0, 10), (70, 5, 0, 25, 20), (10, 5, 0, 15, 20)),  # on the back, a leg raised
    _FloorPose((90, 0, -15), (0, 7, 0, 15, 50)),  # on the front
    _FloorPose((0, 88, 15), (35, 0, 0, 50, 20), (30, 0, 0, 45, 20)),  # on the side
)

# Standard deviations.
_TRUNK_SPREAD_DEG = (3, 2, 9)
_TWIST_SPREAD_DEG = 9
_LASTING_LEG_SPREAD_DEG = 4
_MOVING_LEG_SPREAD_DEG = 8
_WRIST_SPREAD_M = 0.05

_MOST_KNEE_FLEXION_RAD = 2.75
_WRIST_ON_FLOOR = (0.05, -0.53, 0.03)  # relative to the shoulder
_ELBOW_DIRECTION = np.array([0.6, 0, -1])
_FINGERS_AHEAD_DEG = np.array([-80, 80])


def on_floor(rng: Generator, local: Array) -> tuple[Array, Array]:
    """World rotations and the root's position, after setting the trunk and legs in `local` (FRAMES, 22, 3, 3)."""
    timeline = Timeline(rng, slowest_move_s=2.4)
    pose = _POSES[rng.integers(len(_POSES))]
    side = rng.choice([1, -1])
    trunk = np.array(pose.trunk) * (1, side, 1) + rng.normal(0, _TRUNK_SPREAD_DEG, (KEYS, 3))
    liveliness = rng.uniform(0.2, 1.3)
    legs = rng.permutation(np.array([pose.leg, pose.other_leg or pose.leg], float))
    legs = legs + rng.normal(0, _LASTING_LEG_SPREAD_DEG, legs.shape)
    legs = legs + liveliness * rng.normal(0, _MOVING_LEG_SPREAD_DEG, (KEYS, *legs.shape))

    pitch, roll, bend = timeline.values(trunk).T
    local[:, 0] = matrix_from_euler("ZX", np.radians(np.stack([roll, pitch], -1)))
    twist = timeline.values(rng.normal(0, _TWIST_SPREAD_DEG, (KEYS, 2)) * liveliness)
    local[:, SPINE] = rotation(np.column_stack([bend, twist]) / len(SPINE))[:, None]

    flexion, abduction, outward, knee, ankle = np.radians(timeline.values(legs)).transpose(2, 0, 1)
    hip = np.stack([-flexion, abduction * (1, -1), outward * (1, -1)], -1)
    local[:, pair("UpperLeg")] = matrix_from_euler("XZY", hip)
    local[:, pair("LowerLeg")] = matrix_from_euler("X", knee.clip(0, _MOST_KNEE_FLEXION_RAD)[..., None])
    local[:, pair("Foot")] = matrix_from_euler("X", ankle[..., None])
    world = skeleton.world_from_local(local)

    if pose.is_on_hands:
        wrists = timeline.values(rng.normal(_WRIST_ON_FLOOR, _WRIST_SPREAD_M, (KEYS, 1, 3))) * BOTH_SIDES
        hinge = cross(_ELBOW_DIRECTION * BOTH_SIDES, wrists)
        world[:, pair("UpperArm")], world[:, pair("LowerArm")] = reach(wrists, hinge, limbs.ARMS)
        world[:, pair("Hand")] = yaw_rotation(_FINGERS_AHEAD_DEG)
    joints = skeleton.positions(world, OFFSETS)
    if not pose.is_on_hands:
        joints[:, pair("Hand") + pair("LowerArm"), 1] = 0  # level with the hips, since free arms hold nobody up
    return world, np.outer(-skeleton.lowest_point(joints), (0, 1, 0))
