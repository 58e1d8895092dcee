"""Use later frames as well as earlier ones: lift forwards and backwards, average the two, smooth, and then ground."""

from collections.abc import Callable

import numpy as np

from posewire.tracking import person
from posewire.tracking.estimator import Estimate
from posewire.tracking.pose import Pose
from posewire_models.lifter import Lifted
from posewire_protocol.arrays import Array, unit
from posewire_protocol.rotations import nearest_rotation

SMOOTHING_S = 0.04
_UP_SMOOTHING_S = 10.0
_WARM_AFTER_S = 0.4  # a pass counts for less until it has this much behind it
_WIDEST_WINDOW = 100  # frames to each side


def reverse(seen: Array, ahead: Estimate) -> Array:
    """The backward pass takes the forward pass's left and right, so that the two never disagree about them."""
    backwards = seen[::-1].copy()
    backwards["t"], backwards["points"] = -backwards["t"], ahead.points[::-1]
    return backwards


def merge(times: Array, ahead: Estimate, behind: Estimate) -> Estimate:
    """`ahead`, improved in place by the backward pass."""
    behind = behind.at(slice(None, None, -1))
    ahead.is_body[:] &= behind.is_body
    for run in np.split(np.arange(len(times)), np.flatnonzero(ahead.is_first))[1:]:
        if len(run := run[ahead.is_body[run]]):
            _merge_run(times[run], run, ahead, behind)
    return ahead


def _merge_run(times: Array, run: Array, ahead: Estimate, behind: Estimate) -> None:
    """One unbroken run of frames."""
    weights = np.minimum(np.stack([times - times[0], times[-1] - times]) / _WARM_AFTER_S, 1) + 0.2
    weights /= weights.sum(0)
    for name, forwards, backwards in zip(Lifted._fields, ahead.body, behind.body, strict=True):
        both = np.stack([forwards[run], -backwards[run] if name == "velocity" else backwards[run]])
        forwards[run] = _smooth(times, np.einsum("pf,pf...->f...", weights, both), SMOOTHING_S)
    ahead.body.rotations[run] = nearest_rotation(ahead.body.rotations[run])
    coarse = np.arange(times[0], times[-1] + 1, 0.5)  # up changes slowly, and its wide window would cost a lot
    ups = np.column_stack([np.interp(coarse, times, axis) for axis in (ahead.up[run] + behind.up[run]).T])
    ahead.up[run] = unit(
        np.column_stack([np.interp(times, coarse, a) for a in _smooth(coarse, ups, _UP_SMOOTHING_S).T])
    )


def _smooth(times: Array, values: Array, seconds: float) -> Array:
    """A Gaussian average over time, which has no delay."""
    flat = values.reshape(len(times), -1)
    total, weights = flat.copy(), np.ones((len(times), 1))
    for shift in range(1, min(len(times), _WIDEST_WINDOW)):
        weight = np.exp(-0.5 * ((times[shift:] - times[:-shift]) / seconds) ** 2)[:, None]
        if weight.max() < 0.01:
            break
        for here, there in ((slice(shift, None), slice(-shift)), (slice(-shift), slice(shift, None))):
            total[here] += weight * flat[there]
            weights[here] += weight
    return (total / weights).reshape(values.shape)


def place(one: person.Person, seen: Array, estimate: Estimate | None, feed: Callable[[float], None]) -> list[Pose]:
    """Ground a clip with one set of bone lengths. `estimate` has a row for each frame in which somebody was found."""
    if one.fusion:
        one.height_m, one.fusion = one.height_m or one.fusion.stature.height_m, one.fusion.rewound()
    one.numbers.fill(0)
    one.settle(estimate.body.proportions[estimate.is_body].mean(0) if estimate and estimate.is_body.any() else None)
    poses, row = [], 0
    for frame in np.split(seen, len(seen)):
        feed(frame["headset_t"][0])
        person.prepare([one], frame)
        own = None
        if estimate and frame["found"][0]:
            own, row = estimate.at(slice(row, row + 1)), row + 1
            person.place([one], one.state, frame, own, np.zeros(1, bool))
        poses += person.finish([one], frame, np.flatnonzero(frame["found"]), own)
    return poses
