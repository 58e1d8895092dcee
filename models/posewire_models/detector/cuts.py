"""Notice a cut: a picture whose layout of light and dark has little to do with the one before."""

import cv2
import numpy as np

from posewire_protocol.arrays import Array

_SAMPLES = (48, 48)
_CELLS = (12, 12)  # so coarse that movement changes few of them
# Real cuts score below 0.3. Brisk movement, a change of light, or a pan by a twentieth of the picture stays above 0.6.
_LEAST_CORRELATION = 0.5
_UNCHANGED_CORRELATION = 0.85  # of half a picture
_LEAST_CONTRAST = 4  # a standard deviation, in levels of 255; a blank half says nothing


def thumbnail(image: Array) -> Array:
    """A sparse sample of a picture, which costs next to nothing to take."""
    return cv2.resize(image, _SAMPLES, interpolation=cv2.INTER_NEAREST)


def is_cut(before: Array, after: Array) -> bool:
    """Compares two thumbnails by normalised cross-correlation, which ignores brightness and contrast."""
    before, after = (cv2.resize(sample, _CELLS, interpolation=cv2.INTER_AREA) for sample in (before, after))
    if _correlation(before, after) >= _LEAST_CORRELATION:
        return False
    halves = zip(np.hsplit(before, 2), np.hsplit(after, 2), strict=True)
    return not any(_is_unchanged(*pair) for pair in halves)  # or else somebody has only stepped in, close to the lens


def _is_unchanged(before: Array, after: Array) -> bool:
    return before.std((0, 1)).max() > _LEAST_CONTRAST and _correlation(before, after) > _UNCHANGED_CORRELATION


def _correlation(before: Array, after: Array) -> float:
    return float(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED).item())
