"""Tell points that are seen from those that BlazePose invents behind furniture or beyond the picture's edge.

It squeezes such points into what it can see, and may still give them a high visibility, but their heat maps stay low.
One limb that hides another is no such case: it places those well, and they are left alone.
"""

import math
from statistics import fmean
from typing import NamedTuple

from posewire_models.detector.blazepose import Landmarks
from posewire_models.detector.framing import Framing
from posewire_models.detector.keypoints import FACE, FEET, KNEES, SHOULDERS, both_sides
from posewire_protocol.arrays import Array

_MEMORY_S = 0.15  # scores are averaged for this long, since one blurred picture lowers them too


class _Thresholds(NamedTuple):
    hidden_below: float
    seen_above: float


_EVIDENCE = _Thresholds(0.64, 0.8)  # feet in plain view fall below the first in one picture of 500
# Other parts are judged by their peaks alone. Hidden feet lower the network's beliefs in knees that are in view, and
# it believes in the upper body wherever it has put it.
_KNEE_PEAKS = _Thresholds(0.38, 0.46)
_FACE_PEAKS = _Thresholds(0.6, 0.75)
_SHOULDER_PEAKS = _Thresholds(0.7, 0.78)
_ARM_PEAKS = _Thresholds(0.44, 0.52)

# Each elbow and each hand is judged by itself, by its first point.
_HANDS = both_sides("wrist", "pinky", "index", "thumb")
_ARM_PARTS = [[elbow] for elbow in both_sides("elbow")] + [_HANDS[0::2], _HANDS[1::2]]


class _Hysteresis:
    """A running average of a score, which counts as hidden from below one threshold until above another."""

    def __init__(self, thresholds: _Thresholds) -> None:
        self._thresholds = thresholds
        self._average: float | None = None
        self._is_hidden = False

    def is_hidden(self, score: float, elapsed_s: float) -> bool:
        if self._average is None:
            self._average = score
        self._average += (score - self._average) * (1 - math.exp(-elapsed_s / _MEMORY_S))
        threshold = self._thresholds.seen_above if self._is_hidden else self._thresholds.hidden_below
        self._is_hidden = self._average < threshold
        return self._is_hidden


class Occlusion:
    """Judges one person's points from picture to picture."""

    def __init__(self) -> None:
        self._feet = _Hysteresis(_EVIDENCE)
        self._knees = _Hysteresis(_KNEE_PEAKS)
        self._face = _Hysteresis(_FACE_PEAKS)
        self._shoulders = _Hysteresis(_SHOULDER_PEAKS)
        self._arms_in_close_up = [_Hysteresis(_EVIDENCE) for _ in _ARM_PARTS]
        self._arms_with_no_head = [_Hysteresis(_ARM_PEAKS) for _ in _ARM_PARTS]

    def hidden_points(self, landmarks: Landmarks, framing: Framing, elapsed_s: float) -> list[int]:
        """The rows of the invented points."""
        legs = self._hidden_legs(landmarks, elapsed_s)
        is_face_faint = self._face.is_hidden(fmean(landmarks.peaks[FACE].tolist()), elapsed_s)
        if framing is Framing.CLOSE_UP:
            return KNEES + FEET + _hidden_arms(self._arms_in_close_up, landmarks.evidence, elapsed_s)
        if framing is Framing.NO_HEADROOM and is_face_faint:
            hidden = legs + FACE + _hidden_arms(self._arms_with_no_head, landmarks.peaks, elapsed_s)
            if self._shoulders.is_hidden(fmean(landmarks.peaks[SHOULDERS]), elapsed_s):
                hidden += SHOULDERS
            return hidden
        return legs

    def _hidden_legs(self, landmarks: Landmarks, elapsed_s: float) -> list[int]:
        """None of their points, both feet, or both feet and both knees."""
        feet = landmarks.evidence[FEET].tolist()
        clearer_foot = max(fmean(feet[0::2]), fmean(feet[1::2]))
        are_knees_faint = self._knees.is_hidden(fmean(landmarks.peaks[KNEES].tolist()), elapsed_s)
        if not self._feet.is_hidden(clearer_foot, elapsed_s):
            return []
        return KNEES + FEET if are_knees_faint else FEET


def _hidden_arms(judges: list[_Hysteresis], scores: Array, elapsed_s: float) -> list[int]:
    hidden = []
    for judge, rows in zip(judges, _ARM_PARTS, strict=True):
        if judge.is_hidden(scores[rows[0]], elapsed_s):
            hidden += rows
    return hidden
