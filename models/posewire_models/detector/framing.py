"""Judge landmarks by the part of the body that the picture shows. A close-up is one that ends above the hips."""

from posewire_models.detector.blazepose import Landmarks
from posewire_models.detector.keypoints import FACE, HIPS, SHOULDERS, TRUNK
from posewire_protocol.arrays import Array


def _count_in_view(landmarks: Landmarks, rows: list[int], image: Array) -> int:
    height, width = image.shape[:2]
    return sum(0 <= x < width and 0 <= y < height for x, y in landmarks.points[rows, :2].tolist())


def is_close_up(landmarks: Landmarks, image: Array) -> bool:
    return not _count_in_view(landmarks, HIPS, image) and _count_in_view(landmarks, FACE, image) == len(FACE)


def person_score(landmarks: Landmarks, image: Array) -> float:
    """How surely these are a person's landmarks, from 0 to 1, by the heat maps of the parts that are in view.

    Things that resemble people are read as whole small bodies, so a close-up may be judged by its head and shoulders.
    """
    if is_close_up(landmarks, image):
        head_and_shoulders = (landmarks.peaks[FACE].mean() + landmarks.peaks[SHOULDERS].mean()) / 2
        return max(landmarks.heatmap_score, float(head_and_shoulders))
    return landmarks.heatmap_score if _count_in_view(landmarks, TRUNK, image) >= 2 else 0.0
