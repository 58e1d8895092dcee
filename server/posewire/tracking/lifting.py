"""From 2D points to a 3D body in the camera's frame: tell the lifter about the camera, and check its answer."""

from collections.abc import Sequence

import numpy as np

from posewire.tracking.observation import LAYOUT_NAMES, Observations
from posewire.tracking.timing import TimeStep
from posewire_models import inputs
from posewire_models.lifter import LiftedBody, Lifter, LifterMemory
from posewire_protocol.arrays import Array

_FURTHEST_M = 1000  # points that lift to something further away are no body
_STEEPEST_UP = 0.9  # the sine of a camera's pitch, beyond which up has no clear side in its picture


def _layout_contexts() -> Array:
    contexts = np.zeros((len(LAYOUT_NAMES), inputs.CONTEXT_SIZE), np.float32)
    for layout, flag in inputs.LAYOUT_FLAG.items():
        contexts[LAYOUT_NAMES.index(layout), flag] = 1
    return contexts


_LAYOUT_CONTEXTS = _layout_contexts()


def context(observations: Observations, points: Array, top: Array, step: TimeStep) -> Array:
    """The lifter's `context`. `top` is the side of each picture that is believed to be its top."""
    rows = _LAYOUT_CONTEXTS.take(observations.layout, 0)
    rows[:, inputs.HAS_DEPTH] = points[..., 3].any(1)
    rows[:, inputs.TIME_STEP] = step.elapsed_s[:, 0]
    rows[:, inputs.UP_HINT] = top
    if np.count_nonzero(observations.has_up):
        is_measured = observations.has_up & (np.abs(observations.up[:, 2]) < _STEEPEST_UP)
        rows[:, inputs.UP_IS_MEASURED] = is_measured
        np.copyto(rows[:, inputs.UP_HINT], observations.up, where=is_measured[:, None])
    return rows


def forget(memories: Sequence[LifterMemory], whose: Array) -> None:
    """Clear the memories of the people in the mask `whose`."""
    for row in whose.nonzero()[0].tolist():
        memories[row].forget()


def lift(
    lifter: Lifter, memories: Sequence[LifterMemory], points: Array, context: Array, devices: Array
) -> tuple[LiftedBody, Array]:
    """Each person's body in finite numbers, and whether it is a body at all."""
    body = lifter.step(memories, points, context, devices)
    is_body = np.abs(body.root).max(1) < _FURTHEST_M
    if np.count_nonzero(is_body) < len(is_body):
        body = LiftedBody(*(np.nan_to_num(array.clip(-_FURTHEST_M, _FURTHEST_M)) for array in vars(body).values()))
    return body, is_body
