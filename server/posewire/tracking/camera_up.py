"""Which way is up in a camera's frame.

A sensor's reading is believed. Without one, up is the mean of the lifter's guesses, learnt from an upright body.

Somebody who lies down can look just like somebody who stands before a turned camera, and the lifter may guess either.
Lying is far commoner, so a guess that is far from the mean is an outlier. It is ignored, unless `camera_turns` finds
evidence that the camera was turned.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking import camera_turns
from posewire.tracking.camera_turns import PICTURE_SIDES, TurnEvidence, in_picture, long_axis
from posewire.tracking.observation import Observations
from posewire.tracking.timing import TimeStep, smoothing_gain
from posewire_models.lifter import LiftedBody
from posewire_protocol.arrays import Array, unit
from posewire_protocol.batch import Batch

AGREES = np.cos(np.radians(30))  # a guess that is further from the mean is an outlier
_ROLL_AGREES_UNLESS_STANDING = np.cos(np.radians(15))
_UPRIGHT = np.cos(np.radians(45))  # the body's long axis is this near to the guess

_MEMORY_S = 20.0  # of the lifter's guesses
_SENSOR_MEMORY_S = 0.7
_WEIGHT_WITHOUT_FEET = 0.1  # a guess is much worse when no ankle is in view
_SETTLED_WEIGHT = smoothing_gain(1.0, _MEMORY_S)  # a second of guesses, after which the mean can tell an outlier
_ENOUGH_WEIGHT = smoothing_gain(3.0, _MEMORY_S)  # after which a body that is not upright has nothing to add


@dataclass
class UpState(Batch):
    top: Array  # (3,) the side of the picture that is believed to be its top
    roll: Array  # (3,) the direction in the picture at which up was last found; guesses are judged by it at first
    weighted_up: Array  # (3,) the mean guess, times a weight that grows towards 1 with the evidence
    turn_evidence: TurnEvidence

    @classmethod
    def new(cls, count: int) -> Self:
        top = np.tile(PICTURE_SIDES[0], (count, 1))
        return cls(top, top.copy(), np.zeros((count, 3)), TurnEvidence.new(count))


@dataclass
class Up(Batch):
    mean: Array  # (3,)
    this_frame: Array  # (3,) the sensor's reading or the lifter's guess, or the mean in place of an outlier
    has_new_top: Array  # another side of the picture has just been found to be its top


def before_lifting(state: UpState, points: Array, last_points: Array, step: TimeStep) -> None:
    """Start afresh for a new view, and look for signs of a turn in the points."""
    if np.count_nonzero(step.is_new_view):
        state[step.is_new_view] = UpState.new(1)
    camera_turns.watch_points(state.turn_evidence, points, last_points, step)


def update(state: UpState, observations: Observations, body: LiftedBody, sees_feet: Array, step: TimeStep) -> Up:
    """Take in each frame's reading or guess."""
    has_sensor = observations.has_up
    any_has_sensor = np.count_nonzero(has_sensor)
    guess = np.where(has_sensor[:, None], observations.up, body.up) if any_has_sensor else body.up
    axis = long_axis(body)
    is_upright = np.vecdot(axis, guess) > _UPRIGHT * np.sqrt(np.vecdot(axis, axis))
    weight = np.sqrt(np.vecdot(state.weighted_up, state.weighted_up))
    is_outlier = _is_outlier(state, weight, guess, body) & ~has_sensor

    has_new_top = np.zeros(len(guess), bool)
    is_disputed = is_outlier & is_upright
    if np.count_nonzero(is_disputed):
        is_turned = camera_turns.is_turned(state.turn_evidence, body, _mean(state), observations.source, step)
        is_turned &= is_disputed
        has_new_top = _start_again(state, guess, is_turned)
        is_outlier &= ~is_turned
        is_disputed &= ~is_turned
    state.turn_evidence.is_disputed = is_disputed

    # Most frames show a whole, upright body under the expected up, so what the others need is done only for them.
    learning_s = step.elapsed_s
    is_usual = is_upright & ~is_outlier
    are_all_usual = np.count_nonzero(is_usual) == len(is_usual)
    if not are_all_usual:
        learning_s = learning_s * (is_usual | has_sensor | (~is_outlier & (weight < _ENOUGH_WEIGHT)))[:, None]
    memory_s = np.where(has_sensor[:, None], _SENSOR_MEMORY_S, _MEMORY_S) if any_has_sensor else _MEMORY_S
    all_see_feet = np.count_nonzero(sees_feet) == len(sees_feet)
    weighted_guess = guess if all_see_feet else np.where(sees_feet, guess, _WEIGHT_WITHOUT_FEET * guess)
    state.weighted_up += (weighted_guess - state.weighted_up) * smoothing_gain(learning_s, memory_s)
    mean = _mean(state)
    return Up(mean, guess.copy() if are_all_usual else np.where(is_outlier[:, None], mean, guess), has_new_top)


def _mean(state: UpState) -> Array:
    return unit(state.weighted_up + 1e-9 * state.roll)  # a level camera's, until anything has been learnt


def _is_outlier(state: UpState, weight: Array, guess: Array, body: LiftedBody) -> Array:
    """Until the mean has settled, the camera's pitch may be anything, and only its roll is judged.

    The lifter takes somebody who is getting up for somebody before a rolled camera, so there the limit is tighter.
    """
    is_outlier = np.vecdot(guess, state.weighted_up) < AGREES * weight
    is_settled = weight > _SETTLED_WEIGHT
    if np.count_nonzero(is_settled) < len(is_settled):
        limit = np.where(camera_turns.stands_straight(body), AGREES, _ROLL_AGREES_UNLESS_STANDING)
        is_outlier = np.where(is_settled, is_outlier, np.vecdot(in_picture(guess), state.roll) < limit)
    return is_outlier


def _start_again(state: UpState, guess: Array, is_turned: Array) -> Array:
    """Forget the mean of each camera that was turned, and say whose top has changed."""
    nearest_side = PICTURE_SIDES[(guess @ PICTURE_SIDES.T).argmax(1)]
    has_new_top = is_turned & (nearest_side != state.top).any(1)
    state.top[is_turned] = nearest_side[is_turned]
    state.roll[is_turned] = in_picture(guess)[is_turned]
    state.weighted_up[is_turned] = 0
    return has_new_top
