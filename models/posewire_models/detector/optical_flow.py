"""Move landmarks on to the next picture by Lucas-Kanade optical flow, at a fifth of the network's cost."""

import cv2
import numpy as np

from posewire_models.detector.blazepose import LANDMARK_SIZE, Landmarks
from posewire_models.detector.keypoints import NAMES
from posewire_protocol.arrays import Array

_LONGEST_MOVE_PX = 4.0  # in the network's picture, where a pixel is about 9 mm
_LARGEST_ERROR = 16.0  # mean difference in grey levels between a point's surroundings before and after
_FEWEST_FOUND = 0.5  # of the tracked points
_WINDOW_PX = (13, 13)
_STOP_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)  # iterations, and a step in pixels

_TRACKED_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "big_toe")
_MOVES_WITH = {"pinky": "wrist", "index": "wrist", "thumb": "wrist", "heel": "ankle"}


def _tracked_point(name: str) -> int:
    """The point whose flow moves this one. The whole face moves with the nose."""
    side, _, part = name.partition("_")
    part = _MOVES_WITH.get(part, part)
    return NAMES.index(f"{side}_{part}" if part in _TRACKED_PARTS else "nose")


_TRACKED, _TRACKED_FOR_EACH = np.unique([_tracked_point(name) for name in NAMES], return_inverse=True)


def propagate(landmarks: Landmarks, image: Array) -> Landmarks | None:
    """The same landmarks in the next BGR picture, or None if any point has moved far or looks different now."""
    crop = landmarks.source_crop
    width = landmarks.grey.shape[1]
    grey = cv2.cvtColor(crop.cut(image, LANDMARK_SIZE, width), cv2.COLOR_BGRA2GRAY)

    first_pixel = ((LANDMARK_SIZE - width) / 2 + 0.5, 0.5)  # OpenCV counts from its centre
    before = (crop.from_picture(landmarks.points[_TRACKED, :2]) * LANDMARK_SIZE - first_pixel).astype(np.float32)
    after, found, errors = cv2.calcOpticalFlowPyrLK(
        landmarks.grey, grey, before, before.copy(), winSize=_WINDOW_PX, maxLevel=1, criteria=_STOP_CRITERIA
    )
    moves = (after - before) * found
    if np.abs(moves).max() > _LONGEST_MOVE_PX or (errors * found).max() > _LARGEST_ERROR:
        return None
    if found.mean() < _FEWEST_FOUND:
        return None

    moves_in_picture = crop.to_picture(moves / LANDMARK_SIZE + 0.5) - (crop.x, crop.y)
    points = landmarks.points.copy()
    points[:, :2] += moves_in_picture[_TRACKED_FOR_EACH]
    return landmarks._replace(points=points)
