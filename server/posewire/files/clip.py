"""One person's 2D keypoints, frame by frame, whichever file they came from."""

import re
from dataclasses import dataclass

from posewire.files.frame_rates import median_fps
from posewire.tracking.observation import Observations, observe
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError


@dataclass(frozen=True)
class KeypointClip:
    keypoints: Array  # (frames, points, 3): x and y in pixels, and confidence; 0 is missing
    times: Array  # (frames,) seconds, rising from 0
    layout: str
    size: tuple[int, int]  # the picture's width and height
    focal_px: float | None = None
    truth: Array | None = None  # (frames, points, 3) metres in the camera's frame: x right, y down, z ahead
    notes: tuple[str, ...] = ()  # what the reader assumed or chose, for the user to see

    @property
    def fps(self) -> float:
        return median_fps(self.times)

    def observations(self) -> Observations:
        return observe(self.times, self.size, self.layout, self.keypoints, self.focal_px)


def parse_size(size: str | None) -> tuple[int, int] | None:
    """The width and height in what was typed after --size."""
    sides = re.fullmatch(r"\s*([1-9][0-9]{0,8})\s*[xX×*,]\s*([1-9][0-9]{0,8})\s*", size or "")
    if size and not sides:
        raise InputError(f"--size must be like 1280x720, not {size[:40]}")
    return (int(sides[1]), int(sides[2])) if sides else None
