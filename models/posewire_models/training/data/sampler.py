"""Draw endless varied sequences from clips: retimed, mirrored, with borrowed arms, on other bodies."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from posewire_models.training.data import arm_augmentation, leg_augmentation
from posewire_models.training.data.clip import FEET, RATE, TrainingClip, standard_size
from posewire_models.training.data.noise import choice, drift
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.mirroring import mirror_indices
from posewire_protocol.resampling import Resampling
from posewire_protocol.rotations import matrix_from_rotvec, matrix_from_xyzw
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

_ARMS = pair("Shoulder") + pair("UpperArm") + pair("LowerArm") + pair("Hand")
_SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest")]

# Which clips are drawn.
_SYNTHETIC_FRACTION = 0.36
_LENGTH_EXPONENT = 0.7  # below one, so that a few long clips do not drown the rest
_RARITY_JOINTS = _SPINE + pair("UpperArm") + pair("LowerArm") + pair("UpperLeg") + pair("LowerLeg")
_RARITY_QUANTILE = 0.01
_MOST_REFERENCE_POSES = 4000

# Timing.
_FRAME_RATE_CHANCES = {5: 0.04, 10: 0.08, 15: 0.12, 24: 0.1, 30: 0.44, 60: 0.19, 120: 0.03}
_UNEVEN_CHANCE = 0.25  # that frames come as from a phone on WiFi
_UNEVEN_STEP_RANGE = (0.75, 1.25)
_SKIP_CHANCES = {1: 0.85, 2: 0.12, 4: 0.03}  # of an uneven step that is this many frames long
_LONGEST_STEP_S = 0.4
_LOG_SPEED = (-0.05, 0.18)  # mean and standard deviation
_BACKWARDS_CHANCE = 0.12

# Poses.
_BORROWED_JOINTS = ((_ARMS, 0.22), (_ARMS + _SPINE, 0.08), (_ARMS[::2], 0.1))  # from another clip, with this chance
_MIRRORED_FEET = mirror_indices([JOINTS[joint] for joint in FEET])
_SPINE_SWAY_CHANCES = {0.0: 0.7, 0.1: 0.24, 0.18: 0.06}  # of a drift of this many radians at each joint
_TURN_OUT_CHANCE = 0.1
_STRIDE_CHANCE = 0.07
_TIPTOE_CHANCE = 0.06
_RAISED_LEG_CHANCE = 0.14
_ARMS_OUT_CHANCE = 0.09
_ARMS_OUT_TO_BALANCE_CHANCE = 0.35
# The spread, in degrees about x, y and z, of a lasting rotation that is added to each joint: people carry themselves
# differently.
_POSTURE_SPREADS_DEG: dict[str, tuple[float, float, float]] = {
    "Spine": (2, 2, 2),
    "Chest": (2, 2, 2),
    "UpperChest": (2, 2, 2),
    "Neck": (7, 5, 3),
    "Head": (9, 6, 4),
    "Shoulder": (0, 4, 4),
    "UpperArm": (6, 6, 6),
    "LowerArm": (0, 7, 0),
    "Hand": (18, 7, 10),
    "UpperLeg": (1, 5, 1.5),
    "Foot": (3, 6, 3),
}
_BONES = [name.removeprefix("Left").removeprefix("Right") for name in JOINTS]
_POSTURE_SPREAD = np.radians([_POSTURE_SPREADS_DEG.get(bone, (0, 0, 0)) for bone in _BONES]).astype(np.float32)

# Bodies.
_NEW_PERSON_CHANCE = 0.4  # that a sequence is of another person than the one before it
_CAPTURED_BODY_CHANCE = 0.4  # other bodies vary around the standard one, which follows anthropometric tables
_PROPORTION_LOG_SPREAD = np.array([0.05, 0.16, 0.09, 0.045, 0.045, 0.09, 0.04, 0.035, 0.06])  # of each of PROPORTIONS


@dataclass(frozen=True)
class MotionBatch:
    """Sequences in the world's frame. Arrays lead with (batch, time)."""

    time: Array
    world: Array  # (…, 22, 3, 3)
    joints: Array  # (…, 22, 3)
    velocity: Array  # (…, 3) of the hips
    contacts: Array  # (…, 4)
    proportions: Array  # (batch, 9)
    person: Array  # (batch,) the first of the run of sequences that have this one's body


@dataclass(frozen=True)
class _Playback:
    """Where each frame of each sequence is among all the clips' frames."""

    clip: Array  # (batch,)
    resampling: Resampling  # to (batch × time) frames
    direction: Array  # (batch, time): -1 where it has reached the clip's end, and plays back

    def linear(self, values: Array) -> Array:
        return self.resampling.linear(values).reshape(*self.direction.shape, *values.shape[1:])

    def quaternions(self, xyzw: Array) -> Array:
        return self.resampling.quaternions(xyzw).reshape(*self.direction.shape, *xyzw.shape[1:])


class Sampler:
    def __init__(self, captured: list[TrainingClip], synthetic: list[TrainingClip]) -> None:
        clips = captured + synthetic
        self._xyzw = np.concatenate([clip.xyzw for clip in clips])
        self._root = np.concatenate([clip.root for clip in clips])
        self._velocity = np.concatenate([np.gradient(clip.root, axis=0) * RATE for clip in clips])
        self._clearance = np.concatenate([clip.clearance for clip in clips])
        self._contacts = np.concatenate([clip.contacts for clip in clips])
        self._proportions = np.array([clip.proportions for clip in clips])
        self._knee_slack = np.array([clip.knee_slack for clip in clips])
        self._length = np.array([len(clip.root) for clip in clips])
        self._start = self._length.cumsum() - self._length

        weight = self._length[: len(captured)] ** _LENGTH_EXPONENT * _rarity(captured)
        weight *= (1 - _SYNTHETIC_FRACTION) / weight.sum()
        self._chance = np.r_[weight, [_SYNTHETIC_FRACTION / len(synthetic) for _ in synthetic]]
        self._chance /= self._chance.sum()

    def draw(self, rng: Generator, batch: int, frames: int) -> MotionBatch:
        time = _timestamps(rng, batch, frames)
        speed = np.exp(rng.normal(*_LOG_SPEED, (batch, 1)))
        speed *= np.where(rng.random((batch, 1)) < _BACKWARDS_CHANCE, -1, 1)
        playback = self._play(rng, time * speed)
        xyzw = playback.quaternions(self._xyzw)
        root = playback.linear(self._root)
        contacts = playback.linear(self._contacts)
        velocity = playback.linear(self._velocity) * (speed * playback.direction)[..., None]
        self._borrow_joints(rng, time, xyzw)
        _mirror_half(rng, xyzw, root, velocity, contacts)

        local = _with_personal_posture(rng, time, matrix_from_xyzw(xyzw))
        straightened = rng.uniform(-0.3, 2, batch).clip(0, 1)  # often wholly, and sometimes not at all
        leg_augmentation.straighten_knees(local, self._knee_slack[playback.clip] * straightened)
        leg_augmentation.turn_out(rng, local, _TURN_OUT_CHANCE)
        leg_augmentation.stride_out(rng, local, velocity, _STRIDE_CHANCE)
        leg_augmentation.rise_on_toes(rng, time, local, _TIPTOE_CHANCE)
        is_balancing = rng.random(batch) < _RAISED_LEG_CHANCE
        leg_augmentation.raise_a_leg(rng, time, local, contacts, is_balancing)
        arms_out_chance = np.where(is_balancing, _ARMS_OUT_TO_BALANCE_CHANCE, _ARMS_OUT_CHANCE)
        arm_augmentation.hold_out(rng, time, local, arms_out_chance)

        person = np.maximum.accumulate(np.arange(batch) * (rng.random(batch) < _NEW_PERSON_CHANCE))
        proportions = self._random_proportions(rng, playback.clip)[person]
        world = skeleton.world_from_local(local)
        joints = skeleton.positions(world, skeleton.offsets_for(proportions)[:, None])
        root[..., 1] = playback.linear(self._clearance) - skeleton.lowest_point(joints)
        return MotionBatch(time, world, joints + root[:, :, None], velocity, contacts, proportions, person)

    def _play(self, rng: Generator, seconds: Array) -> _Playback:
        """Pick a clip and a start for each row of times. A clip that is too short plays back and forth."""
        clip = rng.choice(len(self._chance), len(seconds), p=self._chance)
        last = self._length[clip, None] - 1.001  # so that there is always a frame after
        position = (seconds - seconds.min(1, keepdims=True, initial=0)) * RATE
        span = position.max(1, keepdims=True, initial=0)
        start = rng.random(last.shape) * np.maximum(last - span, 0)
        position = (position + start) % (2 * last)
        direction = np.where(position > last, -1, 1)
        position = last - np.abs(position - last)
        before = (self._start[clip, None] + position.astype(int)).ravel()
        return _Playback(clip, Resampling(before, before + 1, (position % 1).astype(np.float32).ravel()), direction)

    def _borrow_joints(self, rng: Generator, time: Array, xyzw: Array) -> None:
        batch, frames = time.shape
        for joints, chance in _BORROWED_JOINTS:
            rows = np.flatnonzero(rng.random(batch) < chance)
            borrowed = self._play(rng, time[rows]).quaternions(self._xyzw)
            xyzw[np.ix_(rows, np.arange(frames), np.array(joints))] = borrowed[:, :, joints]

    def _random_proportions(self, rng: Generator, clip: Array) -> Array:
        centre = np.where(rng.random((len(clip), 1)) < _CAPTURED_BODY_CHANCE, self._proportions[clip], 1)
        proportions = centre * np.exp(rng.normal(size=(len(clip), len(PROPORTIONS))) * _PROPORTION_LOG_SPREAD)
        return (proportions * standard_size(proportions)).astype(np.float32)


def _rarity(clips: list[TrainingClip]) -> Array:
    """How far each clip's poses usually are from the nearest hundredth of all, lest walks crowd out dances."""
    poses = [matrix_from_xyzw(clip.xyzw[:: RATE // 2, _RARITY_JOINTS]) for clip in clips]
    poses = [rotations.reshape(len(rotations), -1) for rotations in poses]
    reference = np.concatenate(poses)
    reference = reference[:: 1 + len(reference) // _MOST_REFERENCE_POSES]
    rarity = []
    for clip_poses in poses:
        squared_distances = 6 * len(_RARITY_JOINTS) - 2 * clip_poses @ reference.T  # a rotation's squares sum to 3
        nearest = np.quantile(squared_distances, _RARITY_QUANTILE, axis=1)
        rarity.append(np.sqrt(nearest.clip(0.01)).mean())
    return np.array(rarity)


def _timestamps(rng: Generator, batch: int, frames: int) -> Array:
    """Steady, or with the jitter and dropped frames of a phone on WiFi."""
    steps = np.ones((batch, frames)) / choice(rng, _FRAME_RATE_CHANCES, (batch, 1))
    uneven = steps * rng.uniform(*_UNEVEN_STEP_RANGE, steps.shape) * choice(rng, _SKIP_CHANCES, steps.shape)
    is_uneven = rng.random((batch, 1)) < _UNEVEN_CHANCE
    return np.where(is_uneven, np.minimum(uneven, _LONGEST_STEP_S), steps).cumsum(1)


def _mirror_half(rng: Generator, xyzw: Array, root: Array, velocity: Array, contacts: Array) -> None:
    """Swap left and right in half of the sequences, in place."""
    rows = rng.random(len(xyzw)) < 0.5
    xyzw[rows] = xyzw[rows][:, :, skeleton.MIRROR] * np.array([1, -1, -1, 1], np.float32)
    contacts[rows] = contacts[rows][..., _MIRRORED_FEET]
    root[rows, :, 0] *= -1
    velocity[rows, :, 0] *= -1


def _with_personal_posture(rng: Generator, time: Array, local: Array) -> Array:
    """Add a lasting rotation to each joint, and to some spines a slow sway."""
    per_sequence = (len(local), 1, 1, 1)
    offsets = rng.standard_normal((len(local), 1, len(JOINTS), 3), np.float32) * _POSTURE_SPREAD
    amplitude = rng.uniform(0, 1.4, per_sequence).astype(np.float32)
    local = local @ matrix_from_rotvec(offsets * amplitude)
    sway = choice(rng, _SPINE_SWAY_CHANCES, per_sequence).astype(np.float32)
    local[:, :, _SPINE] @= matrix_from_rotvec(drift(rng, time, (1, 3), time_scale_s=1.0) * sway)
    return local
