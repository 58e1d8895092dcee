"""Draw endless varied sequences from clips: retimed, mirrored, with borrowed arms, on other bodies."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from posewire_models.training.data import arm_augmentation, leg_augmentation
from posewire_models.training.data.activities import STRIDE, Activity
from posewire_models.training.data.clip import FEET, RATE, TrainingClip, standard_size
from posewire_models.training.data.moments import Moments
from posewire_models.training.data.noise import choice, drift
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.mirroring import mirror_indices
from posewire_protocol.resampling import Resampling
from posewire_protocol.rotations import matrix_from_rotvec, matrix_from_xyzw
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

_ARMS = pair("Shoulder") + pair("UpperArm") + pair("LowerArm") + pair("Hand")
_SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest")]

# Timing.
_FRAME_RATE_CHANCES = {5: 0.04, 10: 0.08, 15: 0.12, 24: 0.1, 30: 0.44, 60: 0.19, 120: 0.03}
_UNEVEN_CHANCE = 0.25  # that frames come as from a phone on WiFi
_UNEVEN_STEP_RANGE = (0.75, 1.25)
_SKIP_CHANCES = {1: 0.85, 2: 0.12, 4: 0.03}  # of an uneven step that is this many frames long
_LONGEST_STEP_S = 0.4
_LOG_SPEED = (-0.05, 0.18)  # mean and standard deviation
_BACKWARDS_CHANCE = 0.12
_CALM_FOR_S = 1.0  # around a calm moment; a longer sequence is slowed to fit

# Poses.
_BORROWED_JOINTS = ((_ARMS, 0.22), (_ARMS + _SPINE, 0.08), (_ARMS[::2], 0.1))  # from another clip, with this chance
_BORROWING_ON_FLOOR = 0.4  # times those chances, since there the arms often bear weight
_BORROWING_WHEN_CALM = 2
_STANDING_KNEE_SLACK_RAD = 0.06  # taken out beyond the person's own
_MIRRORED_FEET = mirror_indices([JOINTS[joint] for joint in FEET])
_SPINE_SWAY_CHANCES = {0.0: 0.7, 0.1: 0.24, 0.18: 0.06}  # of a drift of this many radians at each joint
_TURN_OUT_CHANCE = 0.1
_STRIDE_CHANCE = 0.07
_TIPTOE_CHANCE = 0.06
_RAISED_LEG_CHANCE = 0.15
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
    activity: Array  # (batch,)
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
        self._moments = Moments(captured, synthetic)

    def draw(self, rng: Generator, batch: int, frames: int, is_calm: Array | None = None) -> MotionBatch:
        """In the sequences that `is_calm` marks, the legs only stand or sit."""
        is_calm = np.zeros(batch, bool) if is_calm is None else is_calm
        time = _timestamps(rng, batch, frames)
        speed = np.exp(rng.normal(*_LOG_SPEED, (batch, 1)))
        speed *= np.where(rng.random((batch, 1)) < _BACKWARDS_CHANCE, -1, 1)
        speed[is_calm] /= np.maximum(np.ptp(time[is_calm], axis=1, keepdims=True) / _CALM_FOR_S, 1)
        playback = self._play(rng, time * speed, is_calm)
        xyzw = playback.quaternions(self._xyzw)
        root = playback.linear(self._root)
        contacts = playback.linear(self._contacts)
        velocity = playback.linear(self._velocity) * (speed * playback.direction)[..., None]
        borrowing = np.where(is_calm, _BORROWING_WHEN_CALM, 1.0)
        borrowing[playback.activity >= Activity.ON_FLOOR] = _BORROWING_ON_FLOOR
        self._borrow_joints(rng, time, xyzw, borrowing)
        _mirror_half(rng, xyzw, root, velocity, contacts)

        local = _with_personal_posture(rng, time, matrix_from_xyzw(xyzw))
        knee_slack = self._knee_slack[playback.clip] + _STANDING_KNEE_SLACK_RAD * (
            playback.activity == Activity.STANDING
        )
        straightened = rng.uniform(0, 3, batch).clip(0, 1)  # wholly, two times in three
        leg_augmentation.straighten_knees(local, knee_slack * straightened)
        is_lively = ~is_calm & (playback.activity <= Activity.STANDING)
        leg_augmentation.turn_out(rng, local, _TURN_OUT_CHANCE)
        leg_augmentation.stride_out(rng, local, velocity, _STRIDE_CHANCE * is_lively)
        leg_augmentation.rise_on_toes(rng, time, local, _TIPTOE_CHANCE * ~is_calm)
        is_balancing = rng.random(batch) < _RAISED_LEG_CHANCE * is_lively
        leg_augmentation.raise_a_leg(rng, time, local, contacts, is_balancing)
        arms_out_chance = np.where(is_balancing, _ARMS_OUT_TO_BALANCE_CHANCE, _ARMS_OUT_CHANCE)
        arm_augmentation.hold_out(rng, time, local, arms_out_chance)

        person = np.maximum.accumulate(np.arange(batch) * (rng.random(batch) < _NEW_PERSON_CHANCE))
        proportions = self._random_proportions(rng, playback.clip)[person]
        world = skeleton.world_from_local(local)
        joints = skeleton.positions(world, skeleton.offsets_for(proportions)[:, None])
        root[..., 1] = playback.linear(self._clearance) - skeleton.lowest_point(joints)
        return MotionBatch(time, world, joints + root[:, :, None], velocity, contacts, proportions, person)

    def _play(self, rng: Generator, seconds: Array, is_calm: Array) -> _Playback:
        """Pick a moment for the middle of each row of times. A clip that is too short plays back and forth."""
        moment = self._moments.draw(rng, is_calm)
        clip = self._moments.clip[moment]
        last = self._length[clip, None] - 1.001  # so that there is always a frame after
        position = (seconds - seconds.min(1, keepdims=True, initial=0)) * RATE
        span = position.max(1, keepdims=True, initial=0)
        middle = self._moments.frame[moment, None] + (rng.random(last.shape) - 0.5) * STRIDE
        start = (middle - span / 2).clip(0, np.maximum(last - span, 0))
        position = (position + start) % (2 * last)
        direction = np.where(position > last, -1, 1)
        position = last - np.abs(position - last)
        before = (self._start[clip, None] + position.astype(int)).ravel()
        resampling = Resampling(before, before + 1, (position % 1).astype(np.float32).ravel())
        return _Playback(clip, self._moments.activity[moment], resampling, direction)

    def _borrow_joints(self, rng: Generator, time: Array, xyzw: Array, borrowing: Array) -> None:
        batch, frames = time.shape
        for joints, chance in _BORROWED_JOINTS:
            rows = np.flatnonzero(rng.random(batch) < chance * borrowing)
            borrowed = self._play(rng, time[rows], is_calm=np.zeros(len(rows), bool)).quaternions(self._xyzw)
            xyzw[np.ix_(rows, np.arange(frames), np.array(joints))] = borrowed[:, :, joints]

    def _random_proportions(self, rng: Generator, clip: Array) -> Array:
        centre = np.where(rng.random((len(clip), 1)) < _CAPTURED_BODY_CHANCE, self._proportions[clip], 1)
        proportions = centre * np.exp(rng.normal(size=(len(clip), len(PROPORTIONS))) * _PROPORTION_LOG_SPREAD)
        return (proportions * standard_size(proportions)).astype(np.float32)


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
