"""A rotated square of a picture, and the way between its coordinates and the picture's."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from posewire_protocol.arrays import Array

_MARGIN = 1.25  # BlazePose was trained with this much room around the body
_LEAST_GAIN = 0.25  # how much of even the smallest change a smoothed crop follows in one picture
_GAIN_PER_SIDE = 6  # and how much more, for each side that the crop has moved
_GAIN_PER_RADIAN = 3
_SPARSEST_SAMPLING = 2.5  # picture pixels for each of the crop's; any sparser turns fine texture into noise
_BORDER_PX = 4  # kept around a crop when the picture is halved, for interpolation


class Crop(NamedTuple):
    """Its centre and side are in pixels, from the picture's top left corner."""

    x: float
    y: float
    side: float
    angle: float  # radians clockwise, from the picture's top to the crop's

    @classmethod
    def around(cls, hips: Array, above_head: Array) -> "Crop":
        """From BlazePose's two alignment points."""
        x, y = hips.tolist()
        dx, dy = (above_head - hips).tolist()
        return cls(x, y, max(2 * _MARGIN * math.hypot(dx, dy), 1.0), math.atan2(dx, -dy))

    def _axes(self) -> Array:
        """Its top edge and its left edge, as vectors in the picture."""
        cos = self.side * math.cos(self.angle)
        sin = self.side * math.sin(self.angle)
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
        gain = min(1, _LEAST_GAIN + _GAIN_PER_SIDE * self.distance(other))
        rotation = math.remainder(other.angle - self.angle, math.tau)
        rotation_gain = min(1, _LEAST_GAIN + _GAIN_PER_RADIAN * abs(rotation))
        return Crop(
            self.x + gain * (other.x - self.x),
            self.y + gain * (other.y - self.y),
            self.side + gain * (other.side - self.side),
            self.angle + rotation_gain * rotation,
        )

    def cut(self, image: Array, size: int, width: int | None = None) -> Array:
        """The crop of a BGR picture as BGRA (size, size, 4), or its middle `width` columns; black off the picture."""
        width = width or size
        first_pixel = self.to_picture(np.array([(size - width + 1) / 2, 0.5]) / size)
        pixel_steps = self._axes() / size
        if self.side > _SPARSEST_SAMPLING * size and (halved := self._halved_part(image)):
            image, corner = halved
            first_pixel = (first_pixel - corner) / 2
            pixel_steps = pixel_steps / 2
        matrix = np.column_stack([*pixel_steps, first_pixel - 0.5])  # OpenCV counts from the first pixel's centre
        square = cv2.warpAffine(image, matrix, (width, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return cv2.cvtColor(square, cv2.COLOR_BGR2BGRA)

    def _halved_part(self, image: Array) -> tuple[Array, Array] | None:
        """The part of the picture around the crop at half size, and its top left corner. None if there is no part."""
        centre = np.array([self.x, self.y])
        extent = 0.5 * np.abs(self._axes()).sum(0) + _BORDER_PX
        corner = np.maximum(centre - extent, 0).astype(int)
        far_corner = np.minimum(centre + extent, image.shape[1::-1]).astype(int)
        width, height = (far_corner - corner) // 2
        if min(width, height) <= 0:
            return None
        left, top = corner
        part = image[top : top + 2 * height, left : left + 2 * width]
        return cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA), corner
