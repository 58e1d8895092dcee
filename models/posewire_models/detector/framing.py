"""Judge landmarks by the part of the body that the picture shows."""

import math
from enum import Enum, auto

from posewire_models.detector.blazepose import Landmarks
from posewire_models.detector.keypoints import FACE, FEET, HIPS, KNEES, SHOULDERS, TRUNK
from posewire_protocol.arrays import Array

# A head ends about 0.13 of a crop's side above the shoulders. BlazePose draws a body that has none in view too short.
_HEADROOM = 0.25
_LEG_EVIDENCE_OFFSET = 0.1  # puts it on the scale of the other scores: furniture and bottles reach 0.69


class Framing(Enum):
    ORDINARY = auto()
    CLOSE_UP = auto()  # a face and no hips, as at a desk
    NO_HEADROOM = auto()  # the shoulders are so near the picture's edge that the head may be beyond it


def framing_of(landmarks: Landmarks, image: Array) -> Framing:
    points = landmarks.points[:, :2].tolist()
    if not any(_is_inside(image, *points[row]) for row in HIPS):
        return Framing.CLOSE_UP if all(_is_inside(image, *points[row]) for row in FACE) else Framing.ORDINARY

    (left_x, left_y), (right_x, right_y) = (points[row] for row in SHOULDERS)
    crop = landmarks.next_crop
    above_x = (left_x + right_x) / 2 + _HEADROOM * crop.side * math.sin(crop.angle)
    above_y = (left_y + right_y) / 2 - _HEADROOM * crop.side * math.cos(crop.angle)
    return Framing.ORDINARY if _is_inside(image, above_x, above_y) else Framing.NO_HEADROOM


def person_score(landmarks: Landmarks, image: Array) -> float:
    """How surely these are a person's landmarks, from 0 to about 1, by the heat maps of the parts that are in view.

    Things that resemble people are read as whole small bodies with faint legs, so a close-up may be judged by its
    head and shoulders, and a body with no head by its legs.
    """
    framing = framing_of(landmarks, image)
    if framing is Framing.CLOSE_UP:
        head_and_shoulders = (landmarks.peaks[FACE].mean() + landmarks.peaks[SHOULDERS].mean()) / 2
        return max(landmarks.heatmap_score, float(head_and_shoulders))
    if sum(_is_inside(image, x, y) for x, y in landmarks.points[TRUNK, :2].tolist()) < 2:
        return 0.0
    if framing is Framing.NO_HEADROOM:
        legs = landmarks.evidence[KNEES + FEET].mean() - _LEG_EVIDENCE_OFFSET
        return max(landmarks.heatmap_score, float(legs))
    return landmarks.heatmap_score


def _is_inside(image: Array, x: float, y: float) -> bool:
    height, width = image.shape[:2]
    return 0 <= x < width and 0 <= y < height
