"""Legs as dancers, climbers and fighters use them, laid over ordinary motion.

Each function changes the local rotations `local` (batch, time, 22, 3, 3) in place. Angles are in radians.
"""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.noise import drift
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

_THIGHS = np.array(pair("UpperLeg"))
_KNEES = np.array(pair("LowerLeg"))
_ANKLES = np.array(pair("Foot"))
_SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest")]

_STRAIGHTENING_FADES_AT = 1.4  # the flexion over which a knee's straightening fades out
_TURN_OUT_RANGE = (0.1, 0.8)
_TURN_OUT_ASYMMETRY = 0.12  # the deviation of each leg from that
_STRIDE_GAIN_RANGE = (0.1, 0.9)  # of the angle between the thighs
_MOST_ADDED_SWING = 0.6  # of each thigh
_SPEED_PER_STRIDE = 0.8  # a stride twice as wide travels this much faster

_UPRIGHT_COSINE = 0.7  # a pelvis that leans further is not standing on a leg
_HEADING_RANGE = (-0.2, 3.3)  # of a raised leg: from ahead, round the side, to behind
_LIFT_RANGE = (0.5, 1.85)
_MOST_KNEE_FLEXION = 2.5
_SPIN_CHANCE = 0.2
_SPIN_RAD_S = 3  # standard deviation
_GROUNDED_BELOW = 0.05  # of a raised leg's effort


def straighten_knees(local: Array, slack: Array) -> None:
    """Take `slack` (batch,) out of nearly straight knees, turning hip and ankle so that the foot stays below."""
    knees = local[:, :, _KNEES]
    flexion = knee_flexion(knees)
    strength = (1.25 - np.abs(flexion) / _STRAIGHTENING_FADES_AT).clip(0, 1)
    change = np.minimum(slack[:, None, None] * strength, flexion.clip(0))
    half_change = matrix_from_euler("X", change[..., None] / 2).astype(np.float32)
    half_back = half_change.swapaxes(-1, -2)
    local[:, :, _THIGHS] @= half_change
    local[:, :, _KNEES] = half_back @ half_back @ knees
    local[:, :, _ANKLES] = half_change @ local[:, :, _ANKLES]


def knee_flexion(knees: Array) -> Array:
    """The angle (*,) about x of rotations (*, 3, 3)."""
    return np.arctan2(knees[..., 2, 1], knees[..., 1, 1])


def turn_out(rng: Generator, local: Array, chance: Array | float) -> None:
    """Turn both thighs outwards in some sequences."""
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    both = rng.uniform(*_TURN_OUT_RANGE, (len(rows), 1, 1))
    angles = (both + rng.normal(0, _TURN_OUT_ASYMMETRY, (len(rows), 1, 2))) * (1, -1)
    local[rows[:, None], :, _THIGHS] @= matrix_from_euler("Y", angles[..., None]).swapaxes(1, 2)


def rise_on_toes(rng: Generator, time: Array, local: Array, chance: Array | float) -> None:
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    plantar_flexion = (0.6 + 0.3 * drift(rng, time[rows], (1,), time_scale_s=0.7)).clip(0, 1)
    local[rows[:, None], :, _ANKLES] @= matrix_from_euler("X", plantar_flexion)[:, None]


def stride_out(rng: Generator, local: Array, velocity: Array, chance: Array | float) -> None:
    """Swing the thighs further from each other, so that walks become strides and runs leaps. Changes `velocity` too."""
    rows = np.flatnonzero(rng.random(len(local)) < chance)
    gain = rng.uniform(*_STRIDE_GAIN_RANGE, (len(rows), 1, 1))
    left, right = (local[rows, :, thigh, :, 1] for thigh in _THIGHS)
    apart = rotvec_from_matrix(matrix_between(right, left))
    wider = matrix_from_rotvec(at_most(apart * gain / 2, _MOST_ADDED_SWING))
    for thigh, swing in zip(_THIGHS, (wider, wider.swapaxes(-1, -2)), strict=True):
        local[rows, :, thigh] = swing @ local[rows, :, thigh]
    velocity[rows] *= 1 + _SPEED_PER_STRIDE * gain * (1, 0, 1)


def raise_a_leg(rng: Generator, time: Array, local: Array, contacts: Array, chosen: Array) -> None:
    """Swing the freer leg up in any direction, with the pelvis tipping away from it over the other, or spinning.

    The raised foot's `contacts` are cleared.
    """
    rows = np.flatnonzero(chosen & (local[:, 0, 0, 1, 1] > _UPRIGHT_COSINE))
    if not len(rows):
        return

    def uniform(low: float, high: float) -> Array:
        """One number for each whole sequence."""
        return rng.uniform(low, high, (len(rows), 1))

    side = contacts[rows, :, :2].sum(1).argmin(1)
    side_sign = (1 - 2 * side)[:, None]
    noise = drift(rng, time[rows], (5,), time_scale_s=uniform(0.5, 1.5))
    effort_noise, heading_noise, lift_noise, knee_noise, ankle_noise = np.moveaxis(noise, -1, 0)

    effort = 0.5 + 0.5 * np.tanh(0.9 + 1.3 * effort_noise)  # from 0 to 1, and mostly high
    heading = (uniform(*_HEADING_RANGE) + 0.3 * heading_noise) * side_sign
    lift = effort * (uniform(*_LIFT_RANGE) + 0.15 * lift_noise)
    lift_axis = np.stack([-np.cos(heading), np.zeros_like(heading), np.sin(heading)], -1)

    def part_of_lift(fraction: Array) -> Array:
        return matrix_from_rotvec(lift_axis * (lift * fraction)[..., None])

    pelvis_fraction = uniform(0, 0.3) + 0.22 * (1 - np.cos(heading))  # hips barely bend backwards, so the pelvis tips
    turned_out = side_sign * (uniform(-0.1, 0.7) + 0.5 * np.abs(np.sin(heading)))
    is_bent = rng.choice([0, 0, 1], (len(rows), 1))
    knee = (is_bent * uniform(0.5, 2.2) + 0.25 * knee_noise).clip(0, _MOST_KNEE_FLEXION)
    ankle = uniform(0, 0.9) + 0.1 * ankle_noise
    targets = (
        (_THIGHS, part_of_lift(1 - pelvis_fraction) @ matrix_from_euler("Y", turned_out[..., None])),
        (_KNEES, matrix_from_euler("X", knee[..., None])),
        (_ANKLES, matrix_from_euler("X", ankle[..., None])),
    )
    blend = np.minimum(2 * effort, 1)[..., None]
    for joints, target in targets:
        captured = xyzw_from_matrix(local[rows, :, joints[side]])
        local[rows, :, joints[side]] = matrix_from_xyzw(blend_xyzw(captured, xyzw_from_matrix(target), blend))

    # The standing leg stays where it was, and the spine takes back a little of the tip.
    tip = part_of_lift(pelvis_fraction)
    spin_rad_s = rng.normal(0, _SPIN_RAD_S, (len(rows), 1)) * (uniform(0, 1) < _SPIN_CHANCE)
    local[rows, :, 0] = matrix_from_euler("Y", (spin_rad_s * time[rows])[..., None]) @ local[rows, :, 0] @ tip
    local[rows, :, _THIGHS[1 - side]] = tip.swapaxes(-1, -2) @ local[rows, :, _THIGHS[1 - side]]
    local[rows[:, None], :, _SPINE] @= part_of_lift(-pelvis_fraction * uniform(-0.05, 0.3))[:, None]
    for ankle_then_toes in (side, side + 2):
        contacts[rows, :, ankle_then_toes] *= effort < _GROUNDED_BELOW
