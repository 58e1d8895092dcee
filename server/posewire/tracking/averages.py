"""Running averages that take uneven time steps."""

import numpy as np

from posewire_protocol.arrays import Array


def gain(elapsed_s: Array | float, memory_s: Array | float) -> Array:
    """The share of the way to a new value that an exponential average with this time constant moves."""
    return -np.expm1(-elapsed_s / memory_s)
