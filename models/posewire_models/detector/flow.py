"""Carry a sighting on to the next picture by optical flow, at a fifth of the network's cost, while movement is slow."""

import cv2
import numpy as np

from posewire_models.detector.blazepose import LANDMARK_SIZE, Sighting
from posewire_protocol.arrays import Array
from posewire_protocol.layouts import LAYOUTS

_NAMES = LAYOUTS["blazepose33"]
_MOVES_WITH = {"pinky": "wrist", "index": "wrist", "thumb": "wrist", "heel": "ankle"}
_LIMB_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "big_toe")


def _leader(name: str) -> int:
    side, _, part = name.partition("_")
    part = _MOVES_WITH.get(part, part)
    return _NAMES.index(f"{side}_{part}" if part in _LIMB_PARTS else "nose")


_FOLLOWED, _FOLLOWS = np.unique([_leader(name) for name in _NAMES], return_inverse=True)
_FASTEST_PX = 4.0  # in the network's picture, where a pixel is about 9 mm
_MOST_UNLIKE = 16.0  # mean difference in grey levels between a point's surroundings before and after
_WINDOW = (13, 13)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


def carry(sighting: Sighting, image: Array) -> Sighting | None:
    """None if any point has moved far, or looks different now."""
    crop, width = sighting.read_from, sighting.grey.shape[1]
    corner = ((LANDMARK_SIZE - width) / 2 + 0.5, 0.5)
    before = (crop.from_picture(sighting.points[_FOLLOWED, :2]) * LANDMARK_SIZE - corner).astype(np.float32)
    grey = cv2.cvtColor(crop.cut(image, LANDMARK_SIZE, width), cv2.COLOR_BGRA2GRAY)
    after, found, unlike = cv2.calcOpticalFlowPyrLK(
        sighting.grey, grey, before, before.copy(), winSize=_WINDOW, maxLevel=1, criteria=_STOP
    )
    moves = (after - before) * found
    if np.abs(moves).max() > _FASTEST_PX or (unlike * found).max() > _MOST_UNLIKE or found.mean() < 0.5:
        return None
    points = sighting.points.copy()
    points[:, :2] += (crop.to_picture(moves / LANDMARK_SIZE + 0.5) - crop[:2])[_FOLLOWS]
    return sighting._replace(points=points)
