"""Feet that stay where they are while the pelvis moves over them, or back onto a seat."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.noise import choice
from posewire_models.training.data.postures.keyframes import (
    BOTH_SIDES,
    KEYS,
    LOWER_LENGTHS,
    NECK,
    SPINE,
    UPPER_LENGTHS,
    Timeline,
    reach,
    rotation,
    yaw_rotation,
)
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, apply, norm
from posewire_protocol.skeleton import ANKLE_HEIGHT, OFFSETS, pair


class _Exercise(NamedTuple):
    """How far it goes at full effort."""

    drop_m: float = 0  # of the hips
    bend_deg: float = 0  # of the trunk, forwards


_EXERCISE_CHANCES = {"still": 0.14, "squat": 0.22, "bend": 0.14, "lunge": 0.12, "lift": 0.24, "sway": 0.14}
_EXERCISES = {
    "still": _Exercise(),
    "squat": _Exercise(drop_m=0.58, bend_deg=48),
    "bend": _Exercise(drop_m=0.12, bend_deg=105),
    "lunge": _Exercise(drop_m=0.36, bend_deg=12),
    "lift": _Exercise(),  # one foot
    "sway": _Exercise(),  # twists, side bends and dodges
    "sit": _Exercise(drop_m=0.42),
}
_HOLD_CHANCE = 0.2  # that the effort is kept up, and not repeated
_STAY_SEATED_CHANCE = 0.7
_WIDE_STANCE_CHANCE = 0.4
_MID_STEP_CHANCE = 0.5  # that a lift or a sway starts with one foot ahead
_IDLE_DROP_M = 0.025  # the mean, in exercises that have no drop of their own
_IDLE_DROP_CHANCE = 0.35  # low, since even that much bends the knees by 27 degrees
_LEAN_SPREAD_DEG = (6, 12, 6)  # pitch, yaw and roll
_SWAY_DEG = ((6, 0, 0), (12, 24, 20))  # their mean and standard deviation
_LIFT_RANGE_M = ((-0.12, 0.08, -0.7), (0.65, 0.65, 0.6))  # outwards, up and ahead
_COUNTER_LEAN_DEG_PER_M = (-45, 0, 60)  # pitch for a foot that is ahead, and roll for one that is out
_WEIGHT_AHEAD_OF_ANKLES = (0, 0, 0.04)
_MOST_STANDING_KNEE_DEG = 9
_AIRBORNE_M = 0.1  # a foot this high no longer limits the hips' height
_POINTED_TOES_DEG = 20
_MOST_ANKLE_FLEXION_DEG = 38  # beyond this, the heel lifts
_MASS = np.array([10, 8, 8, 8, 4, 6, *[1, 3, 2, 1.5] * 2, *[8, 8, 3.5, 1] * 2])  # roughly per cent, at each joint
_BALANCE_ITERATIONS = 3  # the legs' own weight moves the centre of mass


def on_feet(rng: Generator, local: Array, is_seated: bool) -> tuple[Array, Array]:
    """World rotations and the root's position, after setting the trunk in `local` (FRAMES, 22, 3, 3)."""
    timeline = Timeline(rng, slowest_move_s=2.0)
    exercise = "sit" if is_seated else str(choice(rng, _EXERCISE_CHANCES, ()))
    effort = _effort(rng, is_seated)
    stance = _stance(rng, exercise)
    toe_out_deg = (rng.normal(12, 9) + rng.normal(0, 4, 2)) * (1, -1)
    deepest_m = _EXERCISES[exercise].drop_m * rng.uniform(0.7 if is_seated else 0.5, 1.1)
    drop_m = effort * (deepest_m or rng.exponential(_IDLE_DROP_M) * (rng.random() < _IDLE_DROP_CHANCE))
    lean_deg = _lean(rng, exercise, effort)

    lift = np.zeros((KEYS, 2, 3))
    weight_on_feet = 0.5 + rng.normal(0, 0.1, (KEYS, 1)) * (1, -1)
    if exercise == "lift":
        side = rng.integers(2)
        step = rng.uniform(*_LIFT_RANGE_M) + rng.normal(0, 0.05, (KEYS, 3))
        lift[:, side] = effort[:, None] * step * BOTH_SIDES[side]
        weight_on_feet[effort > 0] = np.eye(2)[1 - side]
        counter_lean = lift[:, side, ::-1] * _COUNTER_LEAN_DEG_PER_M * rng.uniform(0, 2)
        lean_deg += counter_lean * np.where(step[:, 2:] > 0, (0.3, 0, 1), 1)  # people lean back less than forwards

    pelvis_fraction = rng.uniform(0.4, 0.85) * np.array([1, 0.6, 0.9 if exercise == "lift" else 0.4])
    local[:, 0] = rotation(timeline.values(lean_deg * pelvis_fraction))
    local[:, SPINE] = rotation(timeline.values(lean_deg * (1 - pelvis_fraction)) / len(SPINE))[:, None]
    head_levelling = rng.uniform(0, 0.6)
    local[:, NECK[0]] = rotation(timeline.values(lean_deg * -head_levelling)) @ local[:, NECK[0]]

    ankles = stance + timeline.values(lift)
    airborne = ((ankles[..., 1] - ANKLE_HEIGHT) / _AIRBORNE_M).clip(0, 1)
    support = timeline.values(weight_on_feet @ stance + _WEIGHT_AHEAD_OF_ANKLES + rng.normal(0, 0.012, (KEYS, 3)))
    seated = timeline.values(effort)[:, None] * is_seated
    seat = np.array([rng.normal(0, 0.05), 0, -rng.uniform(0.25, 0.62)])
    knee_hinges = yaw_rotation(toe_out_deg * rng.uniform(0.3, 1.4) + rng.normal(0, 4, 2))[..., 0]
    standing_knee = np.radians(rng.uniform(0, _MOST_STANDING_KNEE_DEG))
    leg_length = (UPPER_LENGTHS + LOWER_LENGTHS)[-1, 0] * np.cos(standing_knee / 2)
    wanted_height = leg_length + ANKLE_HEIGHT - timeline.values(drop_m)

    # Move the hips until the centre of mass is over the support, by fixed-point iteration.
    world = skeleton.world_from_local(local)
    hip_offsets = apply(world[:, :1], OFFSETS[pair("UpperLeg")])
    next_root = support.copy()
    for _ in range(_BALANCE_ITERATIONS):
        root = next_root
        sideways = norm((ankles - hip_offsets - root[:, None]) * (1, 0, 1))[..., 0]
        leg_height = np.sqrt(np.maximum(leg_length**2 - sideways**2, 0.1))
        highest = (ankles[..., 1] - hip_offsets[..., 1] + leg_height + airborne).min(1)
        root[:, 1] = np.minimum(highest, wanted_height)
        legs = reach(ankles - hip_offsets - root[:, None], knee_hinges, limbs.LEGS)
        world[:, pair("UpperLeg")], world[:, pair("LowerLeg")] = legs
        centre_of_mass = _MASS @ skeleton.positions(world, OFFSETS) / _MASS.sum()
        next_root = (support - centre_of_mass) * (1 - seated) + seat * seated
    world[:, pair("Foot")] = _feet(world[:, pair("LowerLeg")], airborne, toe_out_deg)
    world[:, pair("Toes")] = world[:, pair("Foot")]
    return world, root


def _effort(rng: Generator, is_seated: bool) -> Array:
    """From 0 to 1 at each key: resting at every other one, or held throughout."""
    is_working = (np.arange(KEYS) + rng.integers(2)) % 2
    effort = np.where(is_working, rng.uniform(0.4, 1, KEYS), 0)
    if rng.random() < (_STAY_SEATED_CHANCE if is_seated else _HOLD_CHANCE):
        effort = rng.uniform(0.7, 1, KEYS)
    return np.ceil(effort) if is_seated else effort


def _stance(rng: Generator, exercise: str) -> Array:
    """Both ankles' positions (2, 3)."""
    half_width = rng.uniform(0.06, 0.32 if rng.random() < _WIDE_STANCE_CHANCE else 0.18)
    ankles = np.array([half_width, ANKLE_HEIGHT, 0]) * BOTH_SIDES
    ankles[:, 2] = rng.normal(0, 0.03, 2)
    if exercise in ("lift", "sway") and rng.random() < _MID_STEP_CHANCE:
        ankles[:, 0] *= 0.4
        ankles[:, 2] += rng.normal(0, 0.14) * np.array([1, -1])
    if exercise == "lunge":
        ankles[:, 2] += rng.permutation([1, -1]) * rng.uniform(0.2, 0.48)
    return ankles


def _lean(rng: Generator, exercise: str, effort: Array) -> Array:
    """The trunk's pitch, yaw and roll (KEYS, 3)."""
    lean = rng.normal(size=(KEYS, 3)) * _LEAN_SPREAD_DEG
    lean *= rng.uniform(0.1, 0.6 if exercise in ("still", "squat") else 2)
    bend = rng.normal(5, 14) if exercise == "sit" else _EXERCISES[exercise].bend_deg * rng.uniform(0.4, 1.2)
    lean[:, 0] += effort * bend
    if exercise == "sway":
        lean += rng.normal(*_SWAY_DEG, (KEYS, 3))
    return lean


def _feet(shins: Array, airborne: Array, toe_out_deg: Array) -> Array:
    """World rotations: flat on the floor as far as the ankle allows, and hanging from the shin in the air."""
    shin_pitch = np.degrees(np.arctan2(shins[..., 2, 1], shins[..., 1, 1]))
    on_ground = np.maximum(shin_pitch - _MOST_ANKLE_FLEXION_DEG, 0)
    pitch = (shin_pitch + _POINTED_TOES_DEG) * airborne + on_ground * (1 - airborne)
    return rotation(np.stack([pitch, np.broadcast_to(toe_out_deg, pitch.shape), np.zeros_like(pitch)], -1))
