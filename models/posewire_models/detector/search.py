"""Where in a picture to look for a person."""

import math

from posewire_models.detector.crop import Crop
from posewire_protocol.arrays import Array

# For a standing body whose feet are near the picture's bottom, and whose chest is at its top. In picture heights.
_HEADLESS_HIPS = 0.27
_HEADLESS_SIDE = 1.7
_HEADLESS_SPACING = 0.4  # in sides; the landmark network finds a body that is half as far from the crop's middle
_MOST_HEADLESS_CROPS = 5  # enough for a picture three times as wide as it is high


def way_up(person: Crop | None) -> float:
    """The angle of the picture's side that their head points to, or of its top without a person."""
    return round(person.angle / (math.pi / 2)) * math.pi / 2 if person else 0.0


def whole_picture(image: Array, angle: float) -> Crop:
    height, width = image.shape[:2]
    return Crop(width / 2, height / 2, max(width, height), angle)


def face_regions(image: Array, last: Crop | None) -> list[Crop]:
    """The whole picture the way up that it last was; then, to try in turn, close-ups and the other ways up."""
    height, width = image.shape[:2]
    whole, *rotated = (whole_picture(image, way_up(last) + turns * math.pi / 2) for turns in (0, 1, 3, 2))
    side = min(width, height)
    close_ups = [
        Crop(side / 2 + along * (width - side), side / 2 + along * (height - side), side, whole.angle)
        for along in (0.5, 0, 1)
    ]
    return [whole, *(region for pair in zip(close_ups, rotated, strict=True) for region in pair)]


def headless_crops(image: Array) -> list[Crop]:
    """Guesses at a body with no face for the person detector to find, across the picture from its middle outwards."""
    height, width = image.shape[:2]
    side = _HEADLESS_SIDE * height
    count = min(math.ceil(width / (_HEADLESS_SPACING * side)), _MOST_HEADLESS_CROPS)
    crops = [Crop(width * (index + 0.5) / count, _HEADLESS_HIPS * height, side, 0) for index in range(count)]
    return sorted(crops, key=lambda crop: abs(crop.x - width / 2))
