"""The learning rate that both studies follow."""

import numpy as np

from posewire_protocol.arrays import Array

_WARM_UP_SHARE = 0.05


def rate_shares(steps: int) -> Array:
    """Each step's share of the highest rate: a quick rise, then a straight fall to zero."""
    done = (np.arange(steps) + 0.5) / steps
    return np.minimum(done / _WARM_UP_SHARE, 1 - done)
