"""Legs as dancers, climbers and fighters use them, laid over ordinary motion. `local` is changed in place."""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.faults import drift
from posewire_protocol.arrays import Array, at_most
from posewire_protocol.rotations import (
    blend_xyzw,
    matrix_between,
    matrix_from_euler,
    matrix_from_rotvec,
    matrix_from_xyzw,
    rotvec_from_matrix,
    xyzw_from_matrix,
)
from posewire_protocol.skeleton import JOINTS, pair

_THIGHS, _KNEES, _ANKLES = (np.array(pair(bone)) for bone in ("UpperLeg", "LowerLeg", "Foot"))
_SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest")]


def turn_out(rng: Generator, local: Array, chance: float) -> None:
    """Turn both thighs outwards in some sequences of `local` (batch, time, 22, 3, 3)."""
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    angles = (rng.uniform(0.1, 0.8, (len(rows), 1, 1)) + rng.normal(0, 0.12, (len(rows), 1, 2))) * (1, -1)
    local[rows[:, None], :, _THIGHS] @= matrix_from_euler("Y", angles[..., None]).swapaxes(1, 2)


def rise_on_toes(rng: Generator, time: Array, local: Array, chance: float) -> None:
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    angles = (0.6 + 0.3 * drift(rng, time[rows], (1,), 0.7)).clip(0, 1)
    local[rows[:, None], :, _ANKLES] @= matrix_from_euler("X", angles)[:, None]


def stride_out(rng: Generator, local: Array, velocity: Array, chance: float) -> None:
    """Swing the thighs further from each other, so that walks become strides and runs leaps."""
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    more = rng.uniform(0.1, 0.9, (len(rows), 1, 1))
    left, right = (local[rows, :, thigh, :, 1] for thigh in _THIGHS)
    apart = rotvec_from_matrix(matrix_between(right, left))
    wider = matrix_from_rotvec(at_most(apart * more / 2, 0.6))
    for thigh, turn in zip(_THIGHS, (wider, wider.swapaxes(-1, -2)), strict=True):
        local[rows, :, thigh] = turn @ local[rows, :, thigh]
    velocity[rows] *= 1 + 0.8 * more * (1, 0, 1)


def raise_a_leg(rng: Generator, time: Array, local: Array, contacts: Array, chosen: Array) -> None:
    """Swing the freer leg up in any direction, with the pelvis tipping away from it over the other, or spinning."""
    rows = np.flatnonzero(chosen & (local[:, 0, 0, 1, 1] > 0.7))
    if not len(rows):
        return
    count, side = len(rows), contacts[rows, :, :2].sum(1).argmin(1)
    left = (1 - 2 * side)[:, None]
    wander = drift(rng, time[rows], (5,), rng.uniform(0.5, 1.5, count))
    effort = 0.5 + 0.5 * np.tanh(0.9 + 1.3 * wander[..., 0])
    heading = (
        rng.uniform(-0.2, 3.3, (count, 1)) + 0.3 * wander[..., 1]
    ) * left  # from ahead, round the side, to behind
    lift = effort * (rng.uniform(0.5, 1.85, (count, 1)) + 0.15 * wander[..., 2])
    axis = np.stack([-np.cos(heading), 0 * heading, np.sin(heading)], -1)
    in_pelvis = rng.uniform(0, 0.3, (count, 1)) + 0.22 * (1 - np.cos(heading))  # hips barely bend backwards
    tip = matrix_from_rotvec(axis * (lift * in_pelvis)[..., None])
    outward = left * (rng.uniform(-0.1, 0.7, (count, 1)) + 0.5 * np.abs(np.sin(heading)))
    bend = (rng.choice([0, 0, 1], (count, 1)) * rng.uniform(0.5, 2.2, (count, 1)) + 0.25 * wander[..., 3]).clip(0, 2.5)
    targets = (
        matrix_from_rotvec(axis * (lift * (1 - in_pelvis))[..., None]) @ matrix_from_euler("Y", outward[..., None]),
        matrix_from_euler("X", bend[..., None]),
        matrix_from_euler("X", (rng.uniform(0, 0.9, (count, 1)) + 0.1 * wander[..., 4])[..., None]),
    )
    share = np.minimum(2 * effort, 1)[..., None]
    for joints, target in zip((_THIGHS, _KNEES, _ANKLES), targets, strict=True):
        before = xyzw_from_matrix(local[rows, :, joints[side]])
        local[rows, :, joints[side]] = matrix_from_xyzw(blend_xyzw(before, xyzw_from_matrix(target), share))
    spin = rng.normal(0, 3, (count, 1)) * (rng.random((count, 1)) < 0.2)  # radians a second
    local[rows, :, 0] = matrix_from_euler("Y", (spin * time[rows])[..., None]) @ local[rows, :, 0] @ tip
    local[rows, :, _THIGHS[1 - side]] = tip.swapaxes(-1, -2) @ local[rows, :, _THIGHS[1 - side]]
    arch = matrix_from_rotvec(axis * (-lift * in_pelvis * rng.uniform(-0.05, 0.3, (count, 1)))[..., None])
    local[rows[:, None], :, _SPINE] @= arch[:, None]
    for point in (side, side + 2):
        contacts[rows, :, point] *= effort < 0.05
