"""From one camera's pictures to observations. It shares nothing with the rest of tracking, so it may have a thread."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from posewire.tracking.estimator import USUAL_STEP_S
from posewire.tracking.observation import observe, up_from
from posewire_models.detector import blazepose
from posewire_models.detector.follower import Follower
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_NOBODY = np.zeros((33, 4))


class Watcher:
    """`focal_px` is that of the first picture. The detector is loaded, or downloaded, with that picture."""

    def __init__(self, focal_px: float | None, detector_dir: Path | None) -> None:
        self._focal_px, self._detector_dir = focal_px, detector_dir
        self._follower: Follower | None = None
        self._first_side, self._last_t, self._shrunk = 0, 0.0, 1

    @property
    def spare_detail(self) -> float:
        """How many times smaller than it is sent the next picture could be, and lose nothing that the detector uses."""
        return self._follower.spare_detail * self._shrunk if self._follower else 1.0

    def observe(self, image: Array, t: float, gravity: ArrayLike | None = None, shrunk: int = 1) -> Array:
        """One observation, in the pixels of a picture `shrunk` times as large as this one."""
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            got = f"{image.dtype} {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
            raise InputError(f"a picture must be a uint8 array of shape (height, width, 3), not {got}")
        size, up = (image.shape[1] * shrunk, image.shape[0] * shrunk), None if gravity is None else up_from(gravity)
        if self._follower is None:
            self._follower, self._first_side = Follower(blazepose.shared(self._detector_dir)), max(size)
        sighting = self._follower.step(image, t - self._last_t if t > self._last_t else USUAL_STEP_S)
        rows = sighting.points * (shrunk, shrunk, 1, 1) if sighting else _NOBODY
        seen = observe(
            t, size, "blazepose33", rows[None], self._focal_px and self._focal_px * max(size) / self._first_side, up
        )
        self._last_t, self._shrunk = t, shrunk
        return seen
