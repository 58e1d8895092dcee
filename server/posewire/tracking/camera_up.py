"""Which way is up in a camera's frame.

A sensor's reading is believed. Without one, up is the mean of the lifter's guesses, learnt from an upright body.

Somebody who lies down can look just like somebody who stands before a turned camera, and the lifter may guess either.
Lying is far commoner, so a guess that is far from the mean is an outlier. It is believed only on evidence of a turn:

- The body travels while it seems upright. Nobody who is lying down can step or squat.
- The whole body has just rotated in the picture, between two frames.
- These are a camera's first pictures, and the body stands squarely on another of their sides. That does not count for
  keypoints, since other programs' detectors seldom work on a sideways picture.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking.observation import Observations, Source
from posewire.tracking.timing import TimeStep, smoothing_gain
from posewire_models.lifter import LiftedBody
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, dot, norm, unit
from posewire_protocol.batch import Batch

MEMORY_S = 20.0  # of the lifter's guesses
SENSOR_MEMORY_S = 0.7
WEIGHT_WITHOUT_FEET = 0.1  # a guess is much worse when no ankle is in view
SETTLED_WEIGHT = smoothing_gain(1.0, MEMORY_S)  # a second of guesses, after which the mean can tell an outlier
ENOUGH_WEIGHT = smoothing_gain(3.0, MEMORY_S)  # after which a body that is not upright has nothing to add

# Cosines of angles.
AGREES = np.cos(np.radians(30))  # a guess with the settled mean
_NOT_SIDEWAYS = np.cos(np.radians(55))  # before that, a guess with the picture's top
_UPRIGHT = np.cos(np.radians(45))  # the body's long axis with the guess
_STEADY = np.cos(np.radians(20))  # outliers with each other, while the body travels
_SQUARELY = np.cos(np.radians(20))  # a guess with a side of the picture
_SUDDEN_ROTATION = np.cos(np.radians(30))  # of the whole body, between two frames

TRAVEL_M = 0.3  # further than the hips of somebody who rolls over
_DEPTH_WEIGHT = 0.25  # of travel along the line of sight, which one camera sees badly
_TURN_CREDIBLE_S = 0.5  # after a first picture or a sudden rotation, which gives the lifter time to notice
_LONGEST_SUDDEN_S = 0.11  # between slower frames, a real body can rotate that far
_LEAST_SUDDEN_MOVE = 0.05  # on the plane one unit ahead; a quick test that spares most frames the fit
_RIGID = 0.9  # the correlation above which one set of points is another, rotated

_SIDES = np.array([(0.0, 1, 0), (1, 0, 0), (0, -1, 0), (-1, 0, 0)])  # of a picture, starting with its own top
_LONG_BONES = np.isin(skeleton.JOINTS, ["Chest", "LeftUpperLeg", "RightUpperLeg", "LeftLowerLeg", "RightLowerLeg"])


@dataclass
class UpState(Batch):
    top: Array  # (3,) the side of the picture that is believed to be its top
    weighted_up: Array  # (3,) the mean guess, times a weight that grows towards 1 with the evidence
    turn_credible_s: Array  # for how much longer a turn needs no travel to be believed
    is_disputed: Array  # the last frame showed an upright body under an outlier
    disputed_up: Array  # (3,) that outlier, when the dispute began
    disputed_root: Array  # (3,) where the body was then

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(
            top=np.tile(_SIDES[0], (count, 1)),
            weighted_up=np.zeros((count, 3)),
            turn_credible_s=np.zeros(count),
            is_disputed=np.zeros(count, bool),
            disputed_up=np.zeros((count, 3)),
            disputed_root=np.zeros((count, 3)),
        )


@dataclass
class Up(Batch):
    mean: Array  # (3,)
    this_frame: Array  # (3,) the sensor's reading or the lifter's guess, or the mean in place of an outlier
    has_new_top: Array  # another side of the picture has just been found to be its top


def watch_camera(state: UpState, observations: Observations, last_points: Array, step: TimeStep) -> None:
    """Before lifting: start afresh for a new view, and look for signs that the camera may have been turned."""
    state.turn_credible_s -= step.elapsed_s[:, 0]
    if np.count_nonzero(step.is_new_view):
        state[step.is_new_view] = UpState.new(1)
        state.turn_credible_s[step.is_new_view & (observations.source == Source.PICTURE)] = _TURN_CREDIBLE_S
    if np.abs(observations.points[..., :2] - last_points[..., :2]).max() > _LEAST_SUDDEN_MOVE:
        is_sudden = ~step.is_restart & (step.elapsed_s[:, 0] <= _LONGEST_SUDDEN_S)
        state.turn_credible_s[is_sudden & _has_rotated(last_points, observations.points)] = _TURN_CREDIBLE_S


def update(state: UpState, observations: Observations, body: LiftedBody, sees_feet: Array, step: TimeStep) -> Up:
    """After lifting: take in each frame's reading or guess."""
    has_sensor = observations.has_up
    guess = np.where(has_sensor[:, None], observations.up, body.up)
    long_axis = _LONG_BONES @ body.rotations[..., 1]  # the sum of those bones' own y axes
    is_upright = np.vecdot(unit(long_axis), guess) > _UPRIGHT
    weight = norm(state.weighted_up)[:, 0]
    is_outlier = _is_outlier(state, weight, guess) & ~has_sensor

    has_new_top = np.zeros(len(guess), bool)
    is_disputed = is_outlier & is_upright
    if np.count_nonzero(is_disputed):
        is_turned = is_disputed & _is_turn_believed(state, guess, body.root, step)
        has_new_top = _start_again(state, guess, is_turned)
        is_outlier &= ~is_turned
        is_disputed &= ~is_turned
    state.is_disputed = is_disputed

    is_learning = ~is_outlier & (is_upright | has_sensor | (weight < ENOUGH_WEIGHT))
    gain = smoothing_gain(step.elapsed_s[:, 0] * is_learning, np.where(has_sensor, SENSOR_MEMORY_S, MEMORY_S))
    state.weighted_up += (np.where(sees_feet, guess, WEIGHT_WITHOUT_FEET * guess) - state.weighted_up) * gain[:, None]
    mean = unit(state.weighted_up + 1e-9 * state.top)  # the picture's top, until anything has been learnt
    return Up(mean, np.where(is_outlier[:, None], mean, guess), has_new_top)


def _is_outlier(state: UpState, weight: Array, guess: Array) -> Array:
    is_settled = weight > SETTLED_WEIGHT
    is_outlier = np.vecdot(guess, state.weighted_up) < AGREES * weight
    if np.count_nonzero(is_settled) < len(is_settled):
        is_outlier = np.where(is_settled, is_outlier, np.vecdot(_in_picture(guess), state.top) < _NOT_SIDEWAYS)
    return is_outlier


def _in_picture(up: Array) -> Array:
    """The direction that `up` has in the picture, whatever the camera's pitch."""
    return unit(up * (1, 1, 0))


def _is_turn_believed(state: UpState, guess: Array, root: Array, step: TimeStep) -> Array:
    """For those whose guess is an outlier under an upright body."""
    goes_on = state.is_disputed & ~step.is_restart & (np.vecdot(guess, state.disputed_up) > _STEADY)
    state.disputed_up = np.where(goes_on[:, None], state.disputed_up, guess)
    state.disputed_root = np.where(goes_on[:, None], state.disputed_root, root)

    travel = root - state.disputed_root
    sight = unit(root)
    travel -= (1 - _DEPTH_WEIGHT) * sight * dot(travel, sight)
    stands_squarely = (_in_picture(guess) @ _SIDES.T).max(1) > _SQUARELY
    return (norm(travel)[:, 0] > TRAVEL_M) | (stands_squarely & (state.turn_credible_s > 0))


def _start_again(state: UpState, guess: Array, is_turned: Array) -> Array:
    """Forget the mean of each camera that was turned, and say whose top has changed."""
    nearest_side = _SIDES[(guess @ _SIDES.T).argmax(1)]
    has_new_top = is_turned & (nearest_side != state.top).any(1)
    state.top[is_turned] = nearest_side[is_turned]
    state.weighted_up[is_turned] = 0
    return has_new_top


def _has_rotated(before: Array, after: Array) -> Array:
    """Whether points (27, x y confidence) are those before, rigidly rotated a long way.

    This is a 2D Procrustes fit: with the centred points as complex numbers, their correlation has the rotation as its
    phase and the goodness of the fit as its size.
    """
    shared = (before[..., 2] > 0) & (after[..., 2] > 0)
    centred = []
    for points in (before, after):
        plane = (points[..., 0] + 1j * points[..., 1]) * shared
        centre = plane.sum(1, keepdims=True) / np.maximum(shared.sum(1, keepdims=True), 1)
        centred.append((plane - centre) * shared)
    correlation = np.vecdot(*centred)
    fit = np.abs(correlation)
    return (fit > _RIGID * np.linalg.norm(centred, axis=-1).prod(0)) & (correlation.real < _SUDDEN_ROTATION * fit)
