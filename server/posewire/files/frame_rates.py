"""Frame rates, for inputs that state none or keep to none."""

import numpy as np

from posewire_protocol.arrays import Array

USUAL_FPS = 30.0  # of most phones and webcams


def median_fps(times: Array) -> float:
    """The rate that frames at these rising times, in seconds, mostly come at."""
    return 1 / float(np.median(np.diff(times))) if len(times) > 1 else USUAL_FPS
