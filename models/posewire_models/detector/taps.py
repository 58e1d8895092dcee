"""Find out who was tapped, by looking in one more region with each picture."""

import cv2
import numpy as np

from posewire_models.detector import lookout
from posewire_models.detector.blazepose import BlazePose, Landmarks
from posewire_models.detector.keypoints import FACE, TRUNK
from posewire_models.detector.region_tracking import RegionTracker
from posewire_models.detector.rivals import SAME_PERSON, others_in
from posewire_protocol.arrays import Array

_REACH = 0.12  # how far beside somebody a finger may land, in sides of their crop: about 0.3 m


class Tap:
    """`x` and `y` are from 0 to 1 across and down the picture."""

    def __init__(self, x: float, y: float) -> None:
        self.is_settled = False
        self._place = np.array([x, y])
        self._looks = 0

    def look(
        self, image: Array, followed: Landmarks | None, networks: BlazePose, tracker: RegionTracker
    ) -> Landmarks | None:
        """Who was tapped, or None for nobody. The answer counts once `is_settled`."""
        x, y = (self._place * image.shape[1::-1]).tolist()
        if followed and _gap_px(followed.points[FACE + TRUNK], x, y) == 0:
            self.is_settled = True
            return followed

        regions = lookout.regions_around(x, y, image, followed.next_crop if followed else None)
        people = []
        for crop in others_in(regions[self._looks], image, followed, networks):
            other = tracker.read_anybody(image, crop, is_guess=True)
            if other and not (followed and followed.next_crop.distance(other.next_crop) < SAME_PERSON):
                people.append(other)
        if followed:
            people.append(followed)

        within_reach = [person for person in people if _gap_px(person.points, x, y) < _REACH * person.next_crop.side]
        tapped = min(within_reach, key=lambda person: _gap_px(person.points, x, y), default=None)
        self._looks += 1
        self.is_settled = self._looks == len(regions) or (tapped is not None and tapped is not followed)
        return tapped


def _gap_px(points: Array, x: float, y: float) -> float:
    """From a pixel to the outline round some points, or 0 within it."""
    outline = cv2.convexHull(points[:, :2].astype(np.float32))
    return max(-cv2.pointPolygonTest(outline, (x, y), measureDist=True), 0.0)
