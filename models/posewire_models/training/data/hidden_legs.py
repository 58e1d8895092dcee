"""What a detector says of legs behind furniture or below the picture: nothing, or a guess that it half believes.

The numbers roughly follow BlazePose on three videos over which a table or a picture's edge was painted. It pulls hidden
points up towards the edge, gives knees a visibility near a half and feet near a tenth, and misjudges their depth.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from posewire_models.inputs import POINTS, sided
from posewire_models.training.data.detector_errors import limb_drift
from posewire_models.training.data.framing import Edges
from posewire_protocol.arrays import Array

_KNEES = sided("knee")
_ANKLES = sided("ankle")
_IS_FOOT = np.isin(np.arange(len(POINTS)), sided("ankle", "heel", "big_toe"))
_IS_LEG = _IS_FOOT | np.isin(np.arange(len(POINTS)), _KNEES)

_WHOLLY_HIDDEN_M = 0.06  # below the edge
_HIPS_HIDDEN_M = 0.05  # with the hips further below it, no guess at the legs lands in the picture

_PULL = (0.45, 0.45)  # mean and standard deviation of the fraction of the way up to the edge
_PULL_RANGE = (-0.6, 1.2)
_MOST_LIFT_M = 0.07
_LEAST_SCATTER_M = 0.02
_SCATTER_PER_M = 0.2  # below the edge, as far as the next
_SCATTER_GROWS_FOR_M = 0.6
_DEPTH_ERROR_M = (-0.05, 0.15)  # mean and standard deviation
_DEPTH_DRIFT_M = 0.12

# Logits of the visibility.
_FOOT_LOGIT = -1.7
_HIDDEN_KNEE_LOGIT = -0.1
_SHOWN_KNEE_LOGIT = 0.5  # above hidden feet, which make the detector doubt it with the chance below
_DOUBTED_KNEE_CHANCE = 0.75
_LOGIT_PER_M = -1.2


def hide_legs(
    rng: Generator, time: Array, edges: Edges, true_points: Array, detection: tuple[Array, Array, Array], guesses: Array
) -> tuple[Array, Array, Array]:
    """The `detection`'s points, confidence and depth, with guessed legs in the sequences that `guesses` marks.

    The other sequences leave hidden legs out.
    """
    points, confidence, depth = detection
    per_sequence = (len(time), 1, 1)
    below_m = edges.metres_below(true_points)
    guesses = guesses[:, None, None] & (below_m[..., sided("hip")].mean(-1, keepdims=True) < _HIPS_HIDDEN_M)
    below_m = below_m * _IS_LEG
    hidden = (below_m / _WHOLLY_HIDDEN_M).clip(0, 1)

    def drift(time_scale_s: float) -> Array:
        return limb_drift(rng, time, time_scale_s)

    pull = (rng.normal(*_PULL, per_sequence) + 0.25 * drift(0.7)).clip(*_PULL_RANGE)
    scatter_m = hidden * (_LEAST_SCATTER_M + _SCATTER_PER_M * below_m.clip(0, _SCATTER_GROWS_FOR_M))
    scatter_m *= np.exp(rng.normal(0, 0.4, per_sequence))
    upwards_m = below_m * pull + hidden * rng.uniform(0, _MOST_LIFT_M, per_sequence) + scatter_m * 0.5 * drift(0.12)
    sideways_m = scatter_m * (0.8 * drift(1.0) + 0.4 * drift(0.12))
    guessed_points = points + upwards_m[..., None] * edges.upwards + sideways_m[..., None] * edges.sideways

    doubt = hidden.copy()
    doubts_knees = rng.random(per_sequence) < _DOUBTED_KNEE_CHANCE
    doubt[..., _KNEES] = np.maximum(hidden[..., _KNEES], hidden[..., _ANKLES] * doubts_knees)
    knee_logit = _SHOWN_KNEE_LOGIT + hidden * (_HIDDEN_KNEE_LOGIT - _SHOWN_KNEE_LOGIT)
    logit = np.where(_IS_FOOT, _FOOT_LOGIT, knee_logit) + _LOGIT_PER_M * below_m
    logit += rng.normal(0, 0.9, per_sequence) + 0.7 * drift(0.5)
    guessed_confidence = confidence + doubt * (np.minimum(confidence, expit(logit)) - confidence)
    depth_error = rng.normal(*_DEPTH_ERROR_M, per_sequence) + _DEPTH_DRIFT_M * drift(0.7)
    guessed_depth = depth + (0.3 * doubt + 0.7 * hidden) * depth_error

    return (
        np.where(guesses[..., None], guessed_points, points),
        np.where(guesses, guessed_confidence, confidence * (below_m == 0)),
        np.where(guesses, guessed_depth, depth),
    )
