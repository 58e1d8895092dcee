"""Find one person, then stay on them from picture to picture."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from posewire_models.detector import flow
from posewire_models.detector.blazepose import LANDMARK_SIZE, BlazePose, Sighting
from posewire_models.detector.clothes import TRUNK, likeness, look_of
from posewire_models.detector.crop import Crop
from posewire_models.detector.settings import DetectorSettings
from posewire_protocol.arrays import Array

_PRESENT = 0.5
_CLEAR, _VERY_CLEAR = 0.3, 0.7  # to keep a person, and to take one up; bottles reach 0.65 with a presence of 0.99
_ALIKE, _SURELY_ALIKE = 0.6, 0.72  # to stay with somebody, and to learn their look and place
_LOOK_MEMORY_S = 1.5
_WAIT_S = 0.3  # for this long, look for a lost person where they last were
_LOYAL_S = 1.0  # and for this long, let nobody who looks different take their place
_DOUBT_S = 4.0  # after following somebody who looks different for this long, believe that the light has changed
_SEARCH_EVERY_S = 0.09  # an empty room costs a search this often, not one a frame
_CHECK_EVERY_S = 0.7  # a search takes several frames' time, so it is rarer while somebody is being followed
_CARRY_S = 0.045  # at 24 pictures a second and more, every other one may do without the network
_FACE_POINTS, _GREY = 11, (128, 128, 128)
_SPARE, _REACHING = (
    0.04,
    1.5,
)  # room to leave beside the person, in sides of a crop, and more for each second between pictures
_OFF_CENTRE, _FASTEST = 0.15, 1.0  # in sides of a crop, and in those a second


class RegionTracker:
    def __init__(self, detector: BlazePose, settings: DetectorSettings | None = None) -> None:
        self._settings = settings or DetectorSettings()
        self._detector = detector
        self._crop: Crop | None = None
        self._home: Crop | None = None  # where the person last surely was
        self._look: Array | None = None
        self._unseen_s = self._unsearched_s = self._unrecognised_s = math.inf
        self._reach = 0.5  # of the crop's side, to the left or right, that the person took up in the last picture
        self._last_read: Sighting | None = None  # unless the last picture was carried, or had nobody
        self._carried_s = 0.0
        self._searches, self._shape = 0, (0, 0)

    @property
    def spare_detail(self) -> float:
        """The last picture's pixels for each one of the crop that is read from it, while somebody is being followed."""
        return self._crop.side / LANDMARK_SIZE if self._crop and not self._unseen_s else 0.0

    def step(self, image: Array, elapsed_s: float) -> Sighting | None:
        """The person in the next BGR picture, or None when they are not in it."""
        if image.shape[:2] != self._shape:
            self._resize(*image.shape[:2])
        last, self._last_read = self._last_read, None
        if self._settings.optical_flow and last and elapsed_s < _CARRY_S and (carried := flow.carry(last, image)):
            self._carried_s = elapsed_s
            return carried
        elapsed_s, self._carried_s = elapsed_s + self._carried_s, 0.0
        sighting = self._follow(image, self._crop, elapsed_s) if self._crop and self._unseen_s <= _WAIT_S else None
        self._unseen_s += elapsed_s
        self._reach = 0.5
        self._unsearched_s += elapsed_s
        self._unrecognised_s += elapsed_s
        look = None if sighting is None else look_of(image, sighting.points)
        if self._is_time_to_search(sighting, look):
            self._unsearched_s = 0
            if found := self._search(image, is_lost=sighting is None):
                sighting, look = found, look_of(image, found.points)
        if sighting is not None and look is not None:
            self._remember(sighting, look, elapsed_s)
        self._last_read = sighting
        return sighting

    def _resize(self, height: int, width: int) -> None:
        """A picture that has only grown or shrunk keeps its person. In one that has turned, look for them afresh."""
        factor = width / (self._shape[1] or width)
        if abs(factor * self._shape[0] / height - 1) < 0.02:
            self._crop, self._home = (crop and crop.scaled(factor) for crop in (self._crop, self._home))
        else:
            self._crop = self._home = None
            self._unseen_s = self._unsearched_s = math.inf
        self._shape, self._last_read = (height, width), None

    def _is_time_to_search(self, sighting: Sighting | None, look: Array | None) -> bool:
        """Somebody who looks different but has not left the spot has only turned or crouched."""
        if sighting is None or self._home is None:
            return self._unsearched_s >= _SEARCH_EVERY_S
        has_left = abs(sighting.crop.x - self._home.x) > _OFF_CENTRE * self._home.side
        return has_left and self._unsearched_s >= _CHECK_EVERY_S and self._likeness(look) < _ALIKE

    def _follow(self, image: Array, crop: Crop, elapsed_s: float) -> Sighting | None:
        """If the network jumps to somebody else in the crop, paint them out and look once more."""
        reach = self._reach + _SPARE + _REACHING * elapsed_s if self._settings.narrow_crop else 0.5
        for _ in range(2):
            sighting = self._read(image, crop, _CLEAR, reach=reach)
            if sighting is None or crop.distance(sighting.crop) < 0.04 + 2 * _FASTEST * elapsed_s:
                return sighting
            if self._likeness(look_of(image, sighting.points)) >= _ALIKE:
                return sighting
            outline = cv2.convexHull(sighting.points[[*range(_FACE_POINTS), *TRUNK], :2].astype(np.int32))
            image = cv2.fillConvexPoly(image.copy(), outline, _GREY)
            cv2.polylines(image, [outline], True, _GREY, 1 + int(0.05 * sighting.crop.side))
        return None

    def _remember(self, sighting: Sighting, look: Array, elapsed_s: float) -> None:
        if self._look is None or self._unseen_s > _LOYAL_S or self._unrecognised_s > _DOUBT_S:
            self._look = look
        self._crop, self._unseen_s = (self._crop or sighting.crop).towards(sighting.crop), 0
        self._reach = float(np.abs(self._crop.from_picture(sighting.points[:, :2])[:, 0] - 0.5).max())
        if (alike := self._likeness(look)) >= _ALIKE:
            self._unrecognised_s = 0
        if alike >= _SURELY_ALIKE:
            self._look = self._look + (look - self._look) * min(1, elapsed_s / _LOOK_MEMORY_S)
            self._home = self._crop

    def _read(
        self, image: Array, crop: Crop, least_clarity: float, is_rough: bool = False, reach: float = 0.5
    ) -> Sighting | None:
        """Whoever is in the crop. It is read again if it was too far off to measure from."""
        sighting = self._detector.read(image, crop, reach)
        if sighting.presence >= _PRESENT and (is_rough or crop.distance(sighting.crop) > _OFF_CENTRE):
            sighting = self._detector.read(image, sighting.crop)
        trunk = sighting.points[TRUNK, :2]
        in_view = ((trunk >= 0) & (trunk < image.shape[1::-1])).all(1).sum() >= 2
        is_present = sighting.presence >= _PRESENT or (not is_rough and sighting.clarity >= 2 * _CLEAR)
        return sighting if in_view and is_present and sighting.clarity >= least_clarity else None

    def _search(self, image: Array, is_lost: bool) -> Sighting | None:
        """The person we had, by their clothes. Failing that, once they have been gone a while, the largest."""
        is_gone, others = self._unseen_s > _LOYAL_S, []
        for crop in self._places(image, is_lost):
            if sighting := self._read(image, crop, _VERY_CLEAR if is_gone else 2 * _CLEAR, is_rough=True):
                is_near = self._home and self._home.distance(sighting.crop) < 0.5 + _FASTEST * self._unrecognised_s
                if is_near and self._likeness(look_of(image, sighting.points)) >= _ALIKE:
                    return sighting
                others.append(sighting)
        return max(others, key=lambda other: other.crop.side) if others and is_lost and is_gone else None

    def _places(self, image: Array, is_lost: bool) -> Iterator[Crop]:
        if self._home and self._unrecognised_s <= _DOUBT_S:
            yield self._home
        usual, *others = _regions(image, self._home)
        yield from self._detector.find(image, usual)
        if is_lost:
            yield from self._detector.find(image, others[self._searches % len(others)])
            self._searches += 1

    def _likeness(self, look: Array | None) -> float:
        return 0.0 if look is None or self._look is None else likeness(look, self._look)


def _regions(image: Array, last: Crop | None) -> list[Crop]:
    """The whole picture the way up that it last was; then, to try in turn, close-ups and the other ways up."""
    height, width = image.shape[:2]
    turns = round(last.angle / (math.pi / 2)) if last else 0
    usual, *turned = (Crop(width / 2, height / 2, max(width, height), (turns + k) * math.pi / 2) for k in (0, 1, 3, 2))
    side = min(width, height)
    close = [
        usual._replace(x=side / 2 + k * (width - side), y=side / 2 + k * (height - side), side=side)
        for k in (0.5, 0, 1)
    ]
    return [usual, *(region for pair in zip(close, turned, strict=True) for region in pair)]
