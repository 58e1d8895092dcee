"""Put a headset's recording on the clock of a camera's clip, when the two were started apart.

The rise and fall of the head, and of each wrist from the head, shows in both. The shift between the clocks is where
their normalised cross-correlation peaks.
"""

import numpy as np

from posewire.tracking.clips import ObservedClip
from posewire.tracking.observation import Observations
from posewire_models.inputs import POINTS, sided
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_STEP_S = 0.05  # at which both are resampled
_RISE_STEPS = 4  # a rise is measured over this many
_SHORTEST_OVERLAP_S = 2.0
_ALREADY_NEAR_S = 0.25  # alignment itself finds a difference between the clocks of up to about this
_CLEAR_CORRELATION = 0.6
_CLEARLY_BETTER = 0.2  # than the correlation of the times as they were given
_FACE = [POINTS.index("nose"), *sided("eye", "ear")]


def synchronise(observations: Observations, times: Array, rows: Array) -> ObservedClip:
    """The devices' `times` are taken to be on the camera's clock already, unless the movements say otherwise."""
    by_camera = _rises(observations.t, _heights_in_picture(observations.points))
    head_heights = rows[:, :1, 1]
    by_devices = _rises(times, np.hstack([head_heights, rows[:, 1:, 1] - head_heights]))

    correlation = _normalised_correlation(by_camera, by_devices)
    shifts_s = observations.t[0] - times[0] + (np.arange(len(correlation)) - len(by_devices) + 1) * _STEP_S
    as_given = correlation[np.abs(shifts_s) < _ALREADY_NEAR_S].max(initial=0)
    if correlation.max() > max(_CLEAR_CORRELATION, as_given + _CLEARLY_BETTER):
        times = times + shifts_s[correlation.argmax()]

    if times[0] > observations.t[-1] or times[-1] < observations.t[0]:
        raise InputError(
            f"the devices run from {times[0]:.1f} to {times[-1]:.1f} s and the camera to {observations.t[-1]:.1f} s, "
            'and their movements do not match; count "time" from the first frame'
        )
    return ObservedClip(observations, times, rows)


def _heights_in_picture(points: Array) -> Array:
    """(frames, 3): the face's, and each wrist's from it. NaN is missing, as in the devices' rows."""
    heights = np.where(points[..., 2] > 0, points[..., 1], np.nan)
    face = np.fmax.reduce(heights[:, _FACE], 1)[:, None]
    return np.hstack([face, heights[:, sided("wrist")] - face])


def _rises(times: Array, heights: Array) -> Array:
    """How each column of `heights` changes, at even steps. Large changes are softened, lest one outweigh the rest."""
    grid = np.arange(times[0], times[-1] + (_RISE_STEPS + 1) * _STEP_S, _STEP_S)
    even = np.zeros((len(grid), heights.shape[1]))
    for column, values in enumerate(heights.T):
        is_known = ~np.isnan(values)
        if is_known.any():
            even[:, column] = np.interp(grid, times[is_known], values[is_known])
    rises = even[_RISE_STEPS:] - even[:-_RISE_STEPS]
    return np.tanh(rises / (2 * rises.std() + 1e-9))


def _normalised_correlation(first: Array, second: Array) -> Array:
    """At each shift of `second` along `first`, by FFT. It is 0 where the two overlap too little to tell."""
    shifts = len(first) + len(second) - 1

    def correlate(a: Array, b: Array) -> Array:
        return np.fft.irfft(np.fft.rfft(a, shifts, 0) * np.fft.rfft(b[::-1], shifts, 0), shifts, 0).sum(1)

    energies = correlate(first**2, np.ones_like(second)) * correlate(np.ones_like(first), second**2)
    overlap_s = correlate(np.ones_like(first), np.ones_like(second)) / first.shape[1] * _STEP_S
    overlaps_enough = overlap_s > max(_SHORTEST_OVERLAP_S, overlap_s.max() / 2)
    return correlate(first, second) / np.sqrt(energies.clip(1e-6)) * overlaps_enough
