"""From observations to bodies in the camera's frame: feeds the lifter, and works out which way is up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posewire.tracking import sides
from posewire.tracking.averages import gain
from posewire_models import inputs
from posewire_models.inputs import sided
from posewire_models.lifter import Lifted, Lifter, Past
from posewire_protocol.arrays import Array, dot, unit

# "ups" are running sums of up, one slow and one quick, and "top" is the side of the picture that is taken for its top.
STATE = [("t", float), ("aspect", float), ("top", float, 3), ("ups", float, (2, 3)), *sides.STATE]
USUAL_STEP_S = 1 / 30
_UP_MEMORY_S = np.array([[20.0], [0.7]])
_STRANGER_AFTER_S = 1.0  # whoever appears after a longer gap may be someone else
_LONGEST_STEP_S = 0.4
_FURTHEST_M = 1000
_MOVED = np.cos(np.radians(30))  # recent and settled up this far apart mean that the camera was turned
_ON_ITS_SIDE = np.cos(np.radians(55))
_TOPS = np.array([(0.0, 1, 0), (1, 0, 0), (0, -1, 0), (-1, 0, 0)])
_LEFT_ANKLE, _RIGHT_ANKLE = sided("ankle")


class Estimate(NamedTuple):
    """Arrays lead with the person, or with the frame for a whole clip."""

    body: Lifted
    up: Array  # (3,) settled, where the body's own is one frame's guess
    elapsed_s: Array  # (1,)
    is_first: Array  # of a new person, or from a new camera position
    is_new_camera: Array
    is_body: Array  # false for points that are no body at all
    sees_feet: Array  # (1,)
    points: Array  # (27, 4) as the lifter was given them

    def arrays(self) -> tuple[Array, ...]:
        return *self.body, *self[1:]

    def at(self, rows: Array | slice | int) -> "Estimate":
        body, *others = self
        return Estimate(Lifted(*(array[rows] for array in body)), *(array[rows] for array in others))


def estimate(lifter: Lifter, pasts: Sequence[Past], state: Array, seen: Array) -> Estimate:
    """Take each person one frame on. Somebody must have been found in every observation."""
    gap_s, aspect = seen["t"] - state["t"], seen["size"][:, 0] / seen["size"][:, 1]
    is_new_camera = np.abs(aspect - state["aspect"]) > 0.02  # a picture that only shrinks is from the same camera
    is_first = is_new_camera | (gap_s > _STRANGER_AFTER_S)
    state["t"], state["aspect"] = seen["t"], aspect
    usual = is_new_camera | (gap_s <= 0)  # a clock that stands still or goes back counts as an ordinary step
    elapsed_s = np.where(usual, USUAL_STEP_S, np.minimum(np.maximum(gap_s, 1e-3), _LONGEST_STEP_S))[:, None]
    if np.count_nonzero(is_first):
        state["last_points"][is_first] = 0
        _start(pasts, state, is_first, is_new_camera, _TOPS[0])

    points, context, given = sides.keep_sides(state, seen["points"], elapsed_s), seen["context"].copy(), seen["up"]
    context[:, inputs.HAS_DEPTH] = points[..., 3].any(1)
    context[:, inputs.TIME_STEP, None], context[:, inputs.UP_HINT] = elapsed_s, state["top"]
    has_up = given.any(1, keepdims=True)
    if any_has_up := np.count_nonzero(has_up):
        is_measured = has_up & (np.abs(given[:, 2:]) < 0.9)  # looking straight down, up has no side
        context[:, inputs.UP_IS_MEASURED, None] = is_measured
        np.copyto(context[:, inputs.UP_HINT], given, where=is_measured)
    body, is_body = _finite(lifter.step(pasts, points, context, seen["devices"]))
    if any_has_up:
        np.copyto(body.up, given, where=has_up)

    sees_feet = points[:, _LEFT_ANKLE, 2:3] + points[:, _RIGHT_ANKLE, 2:3] > 0
    ups = state["ups"]
    ups += (np.where(sees_feet, body.up, 0.1 * body.up)[:, None] - ups) * gain(elapsed_s[:, None], _UP_MEMORY_S)
    up, recent = unit(ups).swapaxes(0, 1)
    moved = ((dot(up, recent) < _MOVED) & sees_feet) | has_up  # a sensor needs only the quick average
    if np.count_nonzero(moved):
        np.copyto(ups[:, 0], ups[:, 1] * (_UP_MEMORY_S[1] / _UP_MEMORY_S[0]), where=moved)
        np.copyto(up, recent, where=moved)
    askew = dot(recent, state["top"])[:, 0] < _ON_ITS_SIDE * np.hypot(recent[:, 0], recent[:, 1])
    if np.count_nonzero(askew) and np.count_nonzero(askew := askew & ~given.any(1)):
        _start(pasts, state, askew, askew, _TOPS[(recent[askew] @ _TOPS.T).argmax(1)])
        context[:, inputs.UP_HINT] = state["top"]
        own = [past for past, again in zip(pasts, askew, strict=True) if again]
        lifted_again, is_body[askew] = _finite(lifter.step(own, points[askew], context[askew], seen["devices"][askew]))
        for whole, part in zip(body, lifted_again, strict=True):
            whole[askew] = part
        up[askew], is_first, is_new_camera = body.up[askew], is_first | askew, is_new_camera | askew
    state["aspect"] *= is_body  # nothing of a non-body may linger
    return Estimate(body, up, elapsed_s, is_first, is_new_camera, is_body, sees_feet, points)


def _finite(body: Lifted) -> tuple[Lifted, Array]:
    """The same in finite numbers, and which of them are bodies at all."""
    is_body = np.abs(body.root).max(1) < _FURTHEST_M
    if np.count_nonzero(is_body) < len(is_body):
        body = Lifted(*(np.nan_to_num(array.clip(-_FURTHEST_M, _FURTHEST_M)) for array in body))
    return body, is_body


def _start(pasts: Sequence[Past], state: Array, is_first: Array, is_new_camera: Array, top: Array) -> None:
    for person in np.flatnonzero(is_first).tolist():
        pasts[person].forget()
    state["top"][is_new_camera], state["ups"][is_new_camera] = top, 0
