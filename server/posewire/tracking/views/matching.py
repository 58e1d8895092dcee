"""Find one camera roughly from another: how far apart their clocks are, how it is turned, and if it is mirrored.

For every shift between the clocks, Procrustes analysis gives the rotation that lays one camera's lifted bodies on the
other's. The shift wins at which the joints' movements then have the highest normalised cross-correlation. The sums over
time are made for all shifts at once, by FFT.
"""

from typing import NamedTuple

import numpy as np

from posewire.tracking.views.joint_rays import HIPS, JointRays, RayHistory
from posewire.tracking.views.placement import Placement
from posewire_protocol.arrays import Array, at_most, norm
from posewire_protocol.rotations import nearest_rotation

_STEP_S = 0.05  # at which both are resampled
_MOVE_STEPS = 4  # a movement is measured over this many
_UNSEEN_WEIGHT = 0.03  # of a joint that the lifter only guesses
_STILL_M = 0.025  # a joint's usual movement in that time, under which it is mostly noise
_LONGEST_MOVE = 2.0  # times the usual one, lest a detector's blunders outweigh the rest
_SHAPE_WEIGHT = 0.3  # of the bodies' shapes in the rotation, beside their movements
_DOUBT_S = 0.2  # a correlation over this long counts half, since short ones are often high by chance
_MIRROR_MARGIN = 0.05  # of correlation: a symmetrical movement fits the mirror image just as well


class RoughPlacement(NamedTuple):
    placement: Placement  # in the reference camera's frame, and on its clock
    is_mirrored: bool
    correlation: float
    is_still: bool  # in both cameras. The correlation then means nothing, and the clocks are as they were expected


class _Features(NamedTuple):
    """At even steps. The vectors have been multiplied by the weights."""

    weights: Array  # (steps, 13)
    shapes: Array  # (steps, 13, 3) the joints from the hips
    moves: Array  # (steps, 13, 3)
    energies: Array  # (steps, 13) the squared movements, times the weights
    is_still: bool


def match(
    reference: RayHistory,
    other: RayHistory,
    expected_s: float,
    within_s: float,
    span_s: float,
    least_overlap_s: float,
) -> RoughPlacement | None:
    """By the last `span_s` of each. None if they overlap too little at every clock offset that is allowed."""
    our_times = _even_times(reference, span_s)
    their_times = _even_times(other, span_s)
    if min(len(our_times), len(their_times)) <= _MOVE_STEPS:
        return None
    ours = _features(reference.at(our_times))
    rays = other.at(their_times)
    theirs = _features(rays)

    shifts = np.arange(1 - len(theirs.weights), len(ours.weights))
    clocks_s = our_times[0] - their_times[0] + shifts * _STEP_S
    is_present = [np.sign(features.weights[:, :1, None]) for features in (ours, theirs)]
    overlap_s = _correlate(*is_present)[:, 0, 0] * _STEP_S
    is_still = bool(ours.is_still and theirs.is_still)
    reach_s = _STEP_S / 2 if is_still else max(within_s, _STEP_S / 2)
    allowed = np.flatnonzero((np.abs(clocks_s - expected_s) <= reach_s + 1e-6) & (overlap_s >= least_overlap_s - 1e-6))
    if not len(allowed):
        return None

    trust = overlap_s[allowed] / (overlap_s[allowed] + _DOUBT_S)
    rotations, correlations = _procrustes(ours, theirs, allowed)
    is_mirrored = False
    if not is_still:
        mirror_rotations, mirror_correlations = _procrustes(ours, _features(rays.mirrored()), allowed)
        is_mirrored = bool((mirror_correlations * trust).max() > (correlations * trust).max() + _MIRROR_MARGIN)
        if is_mirrored:
            rotations = mirror_rotations
            correlations = mirror_correlations
            rays = rays.mirrored()
    best = (correlations * trust).argmax()
    clock_s = expected_s if is_still else clocks_s[allowed[best]].item()
    position = _position(reference.at(their_times + clock_s), rays, rotations[best])
    correlation = (correlations * trust)[best].item()
    return RoughPlacement(Placement(rotations[best], position, clock_s), is_mirrored, correlation, is_still)


def _even_times(history: RayHistory, span_s: float) -> Array:
    if not len(history):
        return np.zeros(0)
    newest = history.times[-1]
    return newest - np.arange(0, min(span_s, newest - history.times[0]), _STEP_S)[::-1]


def _features(rays: JointRays) -> _Features:
    earlier = rays[:-_MOVE_STEPS]
    later = rays[_MOVE_STEPS:]
    is_present = earlier.is_known & later.is_known
    weights = np.maximum(np.minimum(earlier.weights, later.weights), _UNSEEN_WEIGHT) * is_present[:, None]
    shapes = later.joints - later.joints[:, HIPS].mean(1, keepdims=True)
    moves = later.moving - earlier.moving
    lengths_m = norm(moves)
    usual_m = (lengths_m[..., 0] * weights).sum() / (weights.sum() + 1e-9)
    moves = at_most(moves, _LONGEST_MOVE * usual_m + 1e-9)
    energies = np.vecdot(moves, moves) * weights
    return _Features(weights, shapes * weights[..., None], moves * weights[..., None], energies, usual_m < _STILL_M)


def _procrustes(ours: _Features, theirs: _Features, shifts: Array) -> tuple[Array, Array]:
    """At each of `shifts`: the rotation from their frame to ours, and the correlation of the movements."""
    moves = _correlate(ours.moves, theirs.moves)[shifts]
    rotations = nearest_rotation(moves + _SHAPE_WEIGHT * _correlate(ours.shapes, theirs.shapes)[shifts])
    energies = _correlate(np.dstack([ours.energies, ours.weights]), np.dstack([theirs.weights, theirs.energies]))[
        shifts
    ]
    return rotations, (rotations * moves).sum((1, 2)) / np.sqrt(np.abs(energies[:, 0, 0] * energies[:, 1, 1]) + 1e-12)


def _correlate(first: Array, second: Array) -> Array:
    """The outer products of (steps, joints, n), summed over steps and joints, at each shift of `second`."""
    shifts = len(first) + len(second) - 1
    length = 1 << shifts.bit_length()
    spectrum = np.fft.rfft(first, length, 0).swapaxes(1, 2) @ np.fft.rfft(second[::-1], length, 0)
    return np.fft.irfft(spectrum, length, 0)[:shifts]


def _position(ours: JointRays, theirs: JointRays, rotation: Array) -> Array:
    """Where their camera must stand for the two bodies to be in the same place."""
    is_present = ours.is_known & theirs.is_known
    weights = ((ours.weights * theirs.weights + _UNSEEN_WEIGHT**2) * is_present[:, None])[..., None]
    return ((ours.joints - theirs.joints @ rotation.T) * weights).sum((0, 1)) / (weights.sum() + 1e-9)
