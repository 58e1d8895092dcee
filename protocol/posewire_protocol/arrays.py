"""The array type of every signature, and vector helpers that broadcast over leading axes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_NEXT = np.array([1, 2, 0])  # for each axis, the one after it


def dot(a: Array, b: Array) -> Array:
    """(*, n) and (*, n) to (*, 1)."""
    return np.vecdot(a, b)[..., None]


def norm(vectors: Array) -> Array:
    """(*, n) to (*, 1)."""
    return np.sqrt(np.vecdot(vectors, vectors))[..., None]


def unit(vectors: Array) -> Array:
    """Scale (*, n) to length one. Zero stays zero."""
    return vectors / (norm(vectors) + 1e-12)


def at_most(vectors: Array, length: Array | float) -> Array:
    """Shorten those of (*, n) that are longer."""
    return vectors * (length / np.maximum(norm(vectors), length))


def cross(a: Array, b: Array) -> Array:
    """As `np.cross`, whose set-up costs five times the arithmetic on a single frame."""
    return (a * b.take(_NEXT, -1) - a.take(_NEXT, -1) * b).take(_NEXT, -1)


def apply(matrices: Array, vectors: Array) -> Array:
    """(*, 3, 3) times (*, 3)."""
    return np.matvec(matrices, vectors)
