"""Tell people apart by a colour histogram of their clothes. It is coarse, and holds no picture."""

import numpy as np

from posewire_models.detector.keypoints import TRUNK
from posewire_protocol.arrays import Array

_BINS = 5  # for each of blue, green and red

# Each level is split between its two nearest bins, so that a small change of light changes the histogram little.
_BIN_WEIGHTS = np.maximum(1 - np.abs(np.linspace(0, _BINS - 1, 256)[:, None] - np.arange(_BINS)), 0)


def _sample_weights() -> Array:
    """A grid of places on the clothes, each as bilinear weights (places, 4) of the trunk's corners."""
    across, down = np.meshgrid(
        np.linspace(0.2, 0.8, 5),  # from the left side at 0 to the right at 1, clear of the outline
        np.linspace(0.1, 1.3, 12),  # from the shoulders at 0 past the hips at 1, to the thighs
    )
    return np.stack([(column * row).ravel() for row in (1 - down, down) for column in (1 - across, across)], -1)


_SAMPLE_WEIGHTS = _sample_weights()


def colour_histogram(image: Array, points: Array) -> Array:
    """From a BGR picture and BlazePose's points in it. The bins add up to 1."""
    height, width = image.shape[:2]
    places = _SAMPLE_WEIGHTS @ points[TRUNK, :2]
    x, y = np.minimum(np.maximum(places, 0), (width - 1, height - 1)).astype(int).T
    blue, green, red = _BIN_WEIGHTS[image[y, x].T]
    blue_and_green = (blue[:, :, None] * green[:, None]).reshape(len(places), -1)
    return blue_and_green.T @ red / len(places)


def similarity(histogram: Array, other: Array) -> float:
    """Histogram intersection: 0 for no colour in common, and 1 for the same colours."""
    return float(np.minimum(histogram, other).sum())
