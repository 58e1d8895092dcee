"""A turned square of a picture, and the way between its coordinates and the picture's."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from posewire_protocol.arrays import Array

_MARGIN = 1.25  # BlazePose was trained with this much room around the body


class Crop(NamedTuple):
    """In pixels from the picture's top left corner."""

    x: float
    y: float
    side: float
    angle: float  # radians clockwise, from the picture's top to the crop's

    @classmethod
    def around(cls, hips: Array, above_head: Array) -> "Crop":
        """From BlazePose's two alignment points."""
        (x, y), (dx, dy) = hips.tolist(), (above_head - hips).tolist()
        return cls(x, y, max(2 * _MARGIN * math.hypot(dx, dy), 1.0), math.atan2(dx, -dy))

    def _axes(self) -> Array:
        cos, sin = self.side * math.cos(self.angle), self.side * math.sin(self.angle)
        return np.array([(cos, sin), (-sin, cos)])

    def to_picture(self, points: Array) -> Array:
        """(*, 2), from 0 to 1 across the crop, to pixels."""
        return (points - 0.5) @ self._axes() + (self.x, self.y)

    def from_picture(self, pixels: Array) -> Array:
        """The reverse."""
        return (pixels - (self.x, self.y)) @ self._axes().T / self.side**2 + 0.5

    def scaled(self, factor: float) -> "Crop":
        """The same place in a picture that is `factor` times as large."""
        return Crop(self.x * factor, self.y * factor, self.side * factor, self.angle)

    def distance(self, other: "Crop") -> float:
        """How unlike in place and size the two are, in sides."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.side + abs(math.log(other.side / self.side))

    def towards(self, other: "Crop") -> "Crop":
        """Follow a large change at once and a small one slowly, since a shaking crop shakes the points read from it."""
        turn = math.remainder(other.angle - self.angle, math.tau)
        share = min(1, 0.25 + 6 * self.distance(other))
        x, y, side = (start + share * (end - start) for start, end in zip(self[:3], other[:3], strict=True))
        return Crop(x, y, side, self.angle + min(1, 0.25 + 3 * abs(turn)) * turn)

    def cut(self, image: Array, size: int, width: int | None = None) -> Array:
        """The crop of a BGR picture as BGRA (size, size, 4), or its middle `width` columns; black off the picture."""
        width = width or size
        origin, step = self.to_picture(np.array([(size - width + 1) / 2, 0.5]) / size), self._axes() / size
        if self.side > 2.5 * size:  # sampling so sparsely would turn fine texture into noise
            reach = 0.5 * np.abs(self._axes()).sum(0) + 4
            centre = np.array([self.x, self.y])
            low = np.maximum(centre - reach, 0).astype(int)
            count = (np.minimum(centre + reach, image.shape[1::-1]).astype(int) - low) // 2
            if count.min() > 0:
                part = image[low[1] : low[1] + 2 * count[1], low[0] : low[0] + 2 * count[0]]
                image = cv2.resize(part, tuple(count), interpolation=cv2.INTER_AREA)
                origin, step = (origin - low) / 2, step / 2
        matrix = np.column_stack([*step, origin - 0.5])  # OpenCV counts from the first pixel's centre
        square = cv2.warpAffine(image, matrix, (width, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return cv2.cvtColor(square, cv2.COLOR_BGR2BGRA)
