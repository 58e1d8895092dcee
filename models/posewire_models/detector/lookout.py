"""When and where to look for other people while somebody is being followed.

A look is one run of the person detector, and costs more than a whole ordinary picture. So a glance is taken mostly
where the picture has changed beside the person, and glances are rationed by a token bucket. A sweep, which also finds
small people, is taken only when the wrong person seems to be followed, and less often each time that it does not help.
"""

import math

import cv2
import numpy as np

from posewire_models.detector import cuts
from posewire_models.detector.blazepose import Landmarks
from posewire_models.detector.crop import Crop
from posewire_models.detector.search import way_up, whole_picture
from posewire_protocol.arrays import Array

_PICTURES_PER_GLANCE = 180  # in the long run, which is about 1% of their cost
_MOST_SAVED_GLANCES = 4
_CHECK_EVERY = 8  # pictures
_LONGEST_WAIT = 4  # pictures more, for a cheap one to add a glance to
_PICTURES_PER_IDLE_GLANCE = 450  # for somebody who was missed, and then keeps still

_CHANGED_LEVELS = 30  # of 255
_LEAST_CHANGED_CELLS = 20  # about 1% of the picture
_NEARER_CHANGE = 0.25  # of the area of the person's box. Somebody nearer has a larger box, but does not fill it
_UNUSUAL_CHANGE = 1.5  # times that at the last glance
_BOX_MARGIN = 0.1  # in sides of the person's crop, for hair, clothes and shadow

_FIRST_PAUSE_S = 2.5  # from one sweep's start to the next
_PAUSE_GROWTH = 3
_LONGEST_PAUSE_S = 45.0
_TILE_SIDES = (1.0, 0.6)  # of the picture's shorter side
_TILE_STEP = 0.75  # in sides of a tile, at most
_MOST_TILES_ALONG = 5
_TAP_SIDES = (1.0, 0.6, 0.3)  # of the picture's shorter side


class Glances:
    def __init__(self) -> None:
        self._saved = float(_MOST_SAVED_GLANCES)
        self._pictures = 0  # since the last glance
        self._unchecked = _CHECK_EVERY + _LONGEST_WAIT  # pictures since one was checked for change
        # At the last glance:
        self._thumbnail: Array | None = None
        self._beside_person: Array | None = None  # which of its cells
        self._changed_cells = 0

    def region(self, image: Array, person: Landmarks, is_picture_cheap: bool, wants_anybody: bool) -> Crop | None:
        """Where to glance in this picture, if anywhere: for somebody nearer, or for anybody."""
        self._pictures += 1
        self._saved = min(self._saved + 1 / _PICTURES_PER_GLANCE, _MOST_SAVED_GLANCES)
        self._unchecked += 1
        if self._saved < 1 or self._unchecked < _CHECK_EVERY + (0 if is_picture_cheap else _LONGEST_WAIT):
            return None
        self._unchecked = 0

        thumbnail = cuts.thumbnail(image)
        beside_person = _cells_beside(person, image, len(thumbnail))
        if self._thumbnail is None or self._beside_person is None:
            self._thumbnail = thumbnail
            self._beside_person = beside_person
            return None
        is_changed = cv2.absdiff(thumbnail, self._thumbnail).max(2) > _CHANGED_LEVELS
        is_changed &= beside_person & self._beside_person
        changed_cells = int(np.count_nonzero(is_changed))

        person_cells = int(np.count_nonzero(~beside_person))
        least_cells = _LEAST_CHANGED_CELLS if wants_anybody else _NEARER_CHANGE * person_cells
        if self._saved < 2:  # a screen that flickers all the time must leave the last glance for a newcomer
            least_cells = max(least_cells, _UNUSUAL_CHANGE * self._changed_cells)
        has_changed = changed_cells > least_cells
        if not has_changed and self._pictures < _PICTURES_PER_IDLE_GLANCE:
            return None

        self._saved -= 1
        self._pictures = 0
        self._thumbnail = thumbnail
        self._beside_person = beside_person
        self._changed_cells = changed_cells
        angle = way_up(person.next_crop)
        return _around_cells(is_changed, image, angle) if has_changed else whole_picture(image, angle)


class Sweeps:
    def __init__(self) -> None:
        self._regions: list[Crop] = []  # that are left, in picture widths
        self.reset_pause()

    @property
    def is_under_way(self) -> bool:
        return bool(self._regions)

    def reset_pause(self) -> None:
        self._pause_s = _FIRST_PAUSE_S
        self._next_t = 0.0

    def stop(self) -> None:
        self._regions = []

    def start(self, image: Array, person: Crop, t: float) -> None:
        """Unless one is under way, or the last was too recent."""
        if self._regions or t < self._next_t:
            return
        self._next_t = t + self._pause_s
        self._pause_s = min(_PAUSE_GROWTH * self._pause_s, _LONGEST_PAUSE_S)
        angle = way_up(person)
        regions = [whole_picture(image, angle), *(tile for side in _TILE_SIDES for tile in _tiles(image, side, angle))]
        self._regions = [region.scaled(1 / image.shape[1]) for region in dict.fromkeys(regions)]

    def next_region(self, image: Array) -> Crop:
        return self._regions.pop(0).scaled(image.shape[1])


def regions_around(x: float, y: float, image: Array, person: Crop | None) -> list[Crop]:
    """In which to look for somebody, large or small, who covers this pixel."""
    angle = way_up(person)
    return [whole_picture(image, angle), *(Crop(x, y, side * min(image.shape[:2]), angle) for side in _TAP_SIDES)]


def _tiles(image: Array, fraction: float, angle: float) -> list[Crop]:
    side = fraction * min(image.shape[:2])

    def centres(length: int) -> list[float]:
        count = min(1 + math.ceil((length - side) / (_TILE_STEP * side)), _MOST_TILES_ALONG)
        return np.linspace(side / 2, length - side / 2, count).tolist()

    return [Crop(x, y, side, angle) for y in centres(image.shape[0]) for x in centres(image.shape[1])]


def _cells_beside(person: Landmarks, image: Array, cells: int) -> Array:
    """Which cells of a square thumbnail lie outside the person's box."""
    margin = _BOX_MARGIN * person.next_crop.side
    corners = np.array([person.points[:, :2].min(0) - margin, person.points[:, :2].max(0) + margin])
    (left, top), (right, bottom) = np.rint(corners / image.shape[1::-1] * cells).clip(0, cells).astype(int)
    is_beside = np.ones((cells, cells), bool)
    is_beside[top:bottom, left:right] = False
    return is_beside


def _around_cells(is_marked: Array, image: Array, angle: float) -> Crop:
    """A square that holds the marked cells, and is no smaller than the picture's shorter side."""
    pixels = (np.argwhere(is_marked) + 0.5) / len(is_marked) * image.shape[:2]
    y, x = ((pixels.min(0) + pixels.max(0)) / 2).tolist()
    return Crop(x, y, max(min(image.shape[:2]), float(np.ptp(pixels, axis=0).max())), angle)
