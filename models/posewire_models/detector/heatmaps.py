"""Refine the landmark network's regressed points with its heat maps."""

import numpy as np

from posewire_protocol.arrays import Array

_MAP_CELLS = 64  # along each side of the crop
_WINDOW_CELLS = np.arange(-7, 8)  # how far from a regressed point its peak is looked for
_WINDOW_SIGMA_CELLS = 5.0
# A point stays where it was regressed if its peak is lower than this, and moves all the way if it is higher by this.
_LOWEST_PEAK = 0.02
_PEAK_RAMP = 0.18
_TINY = 1e-30  # keeps an empty window from dividing by zero


def sigmoid(logits: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def refine(points: Array, logits: Array) -> tuple[Array, Array]:
    """Move each point to its heat map's nearby peak, by a soft argmax. Returns the points and the peaks' heights.

    `points` (N, 2) run from 0 to 1 across the crop. `logits` (N or more, 64, columns) are the maps of the crop's
    middle columns. MediaPipe averages a plain 7 × 7 window. On rendered people, this wider Gaussian window over the
    heat's fourth power has a tenth less error, and no edge or threshold at which points jump.
    """
    columns = logits.shape[2]
    first_cell = np.array([(_MAP_CELLS - columns) // 2, 0])
    last_cell = _MAP_CELLS - 1 - first_cell

    # The window is separable, so these three are (N, x and y, window).
    centres = (points * _MAP_CELLS - 0.5)[..., None]
    cells = centres.round().astype(int) + _WINDOW_CELLS
    cells_on_map = np.minimum(np.maximum(cells, first_cell[:, None]), last_cell[:, None])
    window = (cells == cells_on_map) * np.exp(-0.5 * ((cells - centres) / _WINDOW_SIGMA_CELLS) ** 2)

    row_starts = (np.arange(len(points))[:, None] * _MAP_CELLS + cells_on_map[:, 1]) * columns - first_cell[0]
    heat = sigmoid(logits.take(row_starts[:, :, None] + cells_on_map[:, 0, None]))
    weight = np.square(heat * heat)

    along_x = window[:, 1:] @ weight
    along_y = window[:, :1] @ weight.swapaxes(1, 2)
    marginals = np.concatenate([along_x, along_y], 1) * window
    peaks = (marginals * cells).sum(2) / (marginals.sum(2) + _TINY) / _MAP_CELLS

    heights = heat.reshape(len(points), -1).max(1)
    trust = ((heights[:, None] - _LOWEST_PEAK) / _PEAK_RAMP).clip(0, 1)
    return points + trust * (peaks - points), heights
