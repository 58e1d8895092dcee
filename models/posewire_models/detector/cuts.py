"""Notice a cut: a picture whose layout of light and dark has little to do with the one before."""

import cv2

from posewire_protocol.arrays import Array

_SAMPLES = (48, 48)
_CELLS = (12, 12)  # so coarse that movement changes few of them
# Real cuts score below 0.3. Brisk movement, a change of light, or a pan by a twentieth of the picture stays above 0.6.
_LEAST_CORRELATION = 0.5


def thumbnail(image: Array) -> Array:
    """A sparse sample of a picture, which costs next to nothing to take."""
    return cv2.resize(image, _SAMPLES, interpolation=cv2.INTER_NEAREST)


def is_cut(before: Array, after: Array) -> bool:
    """Compares two thumbnails by normalised cross-correlation, which ignores brightness and contrast."""
    before, after = (cv2.resize(sample, _CELLS, interpolation=cv2.INTER_AREA) for sample in (before, after))
    return cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED).item() < _LEAST_CORRELATION
