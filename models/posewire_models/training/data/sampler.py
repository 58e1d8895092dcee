"""Draw endless varied sequences from clips: retimed, mirrored, with borrowed arms, on other bodies."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from posewire_models.training.data import armwork, legwork
from posewire_models.training.data.clip import RATE, Clip, standard_size
from posewire_models.training.data.faults import drift
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import blend_xyzw, matrix_from_euler, matrix_from_rotvec, matrix_from_xyzw
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

_FRAME_RATES, _FRAME_RATE_CHANCE = (5, 10, 15, 24, 30, 60, 120), (0.04, 0.08, 0.12, 0.1, 0.44, 0.19, 0.03)
_ARMS = pair("Shoulder") + pair("UpperArm") + pair("LowerArm") + pair("Hand")
_SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest")]
_BORROWED = ((np.array(_ARMS), 0.22), (np.array(_ARMS + _SPINE), 0.08), (np.array(_ARMS[::2]), 0.1))  # from other clips
_TELLING = _SPINE + pair("UpperArm") + pair("LowerArm") + pair("UpperLeg") + pair("LowerLeg")
_STRANGER_CHANCE = 0.4  # that a sequence is of another person than the one before it
_BODY_SPREAD = np.array([0.05, 0.16, 0.09, 0.045, 0.045, 0.09, 0.04, 0.035, 0.06])  # in the order of PROPORTIONS

# The spread, in degrees about x, y and z, of the lasting rotation that is added to a joint.
_WOBBLES: dict[str, tuple[float, float, float]]
_WOBBLES = {"Spine": (2, 2, 2), "Chest": (2, 2, 2), "UpperChest": (2, 2, 2), "Neck": (7, 5, 3), "Head": (9, 6, 4)}
_WOBBLES |= {"Shoulder": (0, 4, 4), "UpperArm": (6, 6, 6), "LowerArm": (0, 7, 0), "Hand": (18, 7, 10)}
_WOBBLES |= {"UpperLeg": (1, 5, 1.5), "Foot": (3, 6, 3)}
_BONES = [name.removeprefix("Left").removeprefix("Right") for name in JOINTS]
_WOBBLE = np.radians([_WOBBLES.get(bone, (0, 0, 0)) for bone in _BONES]).astype(np.float32)


@dataclass(frozen=True)
class Motion:
    """Sequences in the world's frame. Arrays lead with (batch, time)."""

    time: Array
    world: Array  # (…, 22, 3, 3)
    joints: Array  # (…, 22, 3)
    velocity: Array  # (…, 3) of the hips
    contacts: Array  # (…, 4)
    proportions: Array  # (batch, 9)
    person: Array  # (batch,) the first of the run of sequences that have this one's body


class Sampler:
    def __init__(self, captured: list[Clip], made_up: list[Clip], made_up_share: float = 0.36) -> None:
        clips = captured + made_up
        self._xyzw, self._root, self._clearance, self._contacts = (
            np.concatenate([getattr(clip, name) for clip in clips])
            for name in ("xyzw", "root", "clearance", "contacts")
        )
        self._velocity = np.concatenate([np.gradient(clip.root, axis=0) * RATE for clip in clips])
        self._proportions = np.array([clip.proportions for clip in clips])
        self._knee_slack = np.array([clip.knee_slack for clip in clips])
        self._length = np.array([len(clip.root) for clip in clips])
        self._start = self._length.cumsum() - self._length
        weight = self._length[: len(captured)] ** 0.7  # so that a few long takes do not drown the rest
        weight *= _rarity(captured)
        weight *= (1 - made_up_share) / weight.sum()
        self._chance = np.r_[weight, [made_up_share / max(len(made_up), 1)] * len(made_up)]
        self._chance /= self._chance.sum()

    def draw(self, rng: Generator, batch: int, frames: int) -> Motion:
        time = _timestamps(rng, batch, frames)
        speed = np.exp(rng.normal(-0.05, 0.18, (batch, 1))) * np.where(rng.random((batch, 1)) < 0.12, -1, 1)
        clip, before, share, direction = self._play(rng, time * speed)

        def sample(values: Array) -> Array:
            weight = share.reshape(*share.shape, *[1] * (values.ndim - 1))
            return values[before] * (1 - weight) + values[before + 1] * weight

        xyzw = self._rotations(before, share)
        for joints, chance in _BORROWED:
            borrowed = np.flatnonzero(rng.random(batch) < chance)
            _, other, other_share, _ = self._play(rng, time[borrowed])
            xyzw[np.ix_(borrowed, np.arange(frames), joints)] = self._rotations(other, other_share)[:, :, joints]
        root, contacts = sample(self._root), sample(self._contacts)
        velocity = sample(self._velocity) * (speed * direction)[..., None]

        mirrored = rng.random(batch) < 0.5
        xyzw[mirrored] = xyzw[mirrored][:, :, skeleton.MIRROR] * np.array([1, -1, -1, 1], np.float32)
        contacts[mirrored] = contacts[mirrored][..., [1, 0, 3, 2]]
        root[mirrored, :, 0] *= -1
        velocity[mirrored, :, 0] *= -1

        local = matrix_from_xyzw(xyzw)
        wobble = rng.standard_normal((batch, 1, len(JOINTS), 3), np.float32) * _WOBBLE
        local = local @ matrix_from_rotvec(wobble * rng.uniform(0, 1.4, (batch, 1, 1, 1)).astype(np.float32))
        suppleness = rng.choice(np.array([0, 0.1, 0.18], np.float32), (batch, 1, 1, 1), p=(0.7, 0.24, 0.06))
        local[:, :, _SPINE] @= matrix_from_rotvec(drift(rng, time, (1, 3), 1.0) * suppleness)
        _straighten_knees(local, self._knee_slack[clip] * rng.uniform(-0.3, 2, batch).clip(0, 1))
        legwork.turn_out(rng, local, chance=0.1)
        legwork.stride_out(rng, local, velocity, chance=0.07)
        legwork.rise_on_toes(rng, time, local, chance=0.06)
        balancing = rng.random(batch) < 0.14
        legwork.raise_a_leg(rng, time, local, contacts, balancing)
        armwork.hold_out(rng, time, local, chance=np.where(balancing, 0.35, 0.09))
        person = np.maximum.accumulate(np.arange(batch) * (rng.random(batch) < _STRANGER_CHANCE))
        proportions = self._bodies(rng, clip)[person]
        world = skeleton.world_from_local(local)
        joints = skeleton.positions(world, skeleton.offsets_for(proportions)[:, None])
        root[..., 1] = sample(self._clearance) - skeleton.lowest_point(joints)
        return Motion(time, world, joints + root[:, :, None], velocity, contacts, proportions, person)

    def _play(self, rng: Generator, seconds: Array) -> tuple[Array, Array, Array, Array]:
        """Pick clips and play each back and forth: its index, the frames before, shares of the next, and ±1."""
        clip = rng.choice(len(self._chance), len(seconds), p=self._chance)
        last = self._length[clip, None] - 1.001
        at = (seconds - seconds.min(1, keepdims=True, initial=0)) * RATE
        at = (at + rng.random(last.shape) * np.maximum(last - at.max(1, keepdims=True, initial=0), 0)) % (2 * last)
        direction = np.where(at > last, -1, 1)
        at = last - np.abs(at - last)
        return clip, self._start[clip, None] + at.astype(int), (at % 1).astype(np.float32), direction

    def _rotations(self, before: Array, share: Array) -> Array:
        return blend_xyzw(self._xyzw[before], self._xyzw[before + 1], share[..., None, None])

    def _bodies(self, rng: Generator, clip: Array) -> Array:
        """Mostly around the standard body, which follows anthropometric tables; sometimes around the captured one."""
        centre = np.where(rng.random((len(clip), 1)) < 0.4, self._proportions[clip], 1)
        bodies = centre * np.exp(rng.normal(size=(len(clip), len(PROPORTIONS))) * _BODY_SPREAD)
        return (bodies * standard_size(bodies)).astype(np.float32)


def _rarity(clips: list[Clip]) -> Array:
    """How far each clip's poses usually are from the nearest hundredth of all, lest walks crowd out dances."""
    poses = [matrix_from_xyzw(clip.xyzw[:: RATE // 2, _TELLING]).reshape(-1, 9 * len(_TELLING)) for clip in clips]
    every = np.concatenate(poses)
    every = every[:: 1 + len(every) // 4000]
    squares = (6 * len(_TELLING) - 2 * own @ every.T for own in poses)
    return np.array([np.sqrt(np.quantile(square, 0.01, axis=1).clip(0.01)).mean() for square in squares])


def _timestamps(rng: Generator, batch: int, frames: int) -> Array:
    """Steady, or with the jitter and dropped frames of a phone on WiFi."""
    steps = np.ones((batch, frames)) / rng.choice(_FRAME_RATES, (batch, 1), p=_FRAME_RATE_CHANCE)
    uneven = rng.uniform(0.75, 1.25, steps.shape) * rng.choice([1, 2, 4], steps.shape, p=(0.85, 0.12, 0.03))
    return np.where(rng.random((batch, 1)) < 0.25, np.minimum(steps * uneven, 0.4), steps).cumsum(1)


def _straighten_knees(local: Array, slack: Array) -> None:
    """Take `slack` (batch,) out of nearly straight knees, turning hip and ankle so that the foot stays below."""
    knees = local[:, :, pair("LowerLeg")]
    flexion = np.arctan2(knees[..., 2, 1], knees[..., 1, 1])
    change = np.minimum(slack[:, None, None] * (1.25 - np.abs(flexion) / 1.4).clip(0, 1), flexion.clip(0))
    half = matrix_from_euler("X", change[..., None] / 2).astype(np.float32)
    back = half.swapaxes(-1, -2)
    local[:, :, pair("UpperLeg")] @= half
    local[:, :, pair("LowerLeg")] = back @ back @ knees
    local[:, :, pair("Foot")] = half @ local[:, :, pair("Foot")]
