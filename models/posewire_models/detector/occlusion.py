"""Tell limbs that are seen from those that BlazePose invents behind furniture or beyond the picture's edge.

It squeezes such limbs into what it can see, and may still give them a high visibility, but their heat maps stay low.
One limb that hides another is no such case: it places those well, and they are left alone.
"""

import math
from statistics import fmean

from posewire_models.detector.blazepose import Landmarks
from posewire_models.detector.keypoints import FEET, KNEES, both_sides

_MEMORY_S = 0.15  # evidence is averaged for this long, since one blurred picture lowers it too
_PEAK_PER_LOGIT = 0.03  # by logistic regression, on real and rendered people behind occluders and cut off
_HIDDEN_BELOW = 0.64  # of that evidence; feet in plain view fall below it in one picture of 500
_SEEN_ABOVE = 0.8
_KNEES_HIDDEN_BELOW = 0.38  # of their peaks alone, since hidden feet lower the logits of knees that are in view
_KNEES_SEEN_ABOVE = 0.46

# The parts of the arms that are judged, each by its first point.
_HANDS = both_sides("wrist", "pinky", "index", "thumb")
_ARM_PARTS = [[elbow] for elbow in both_sides("elbow")] + [_HANDS[0::2], _HANDS[1::2]]


class _Hysteresis:
    """A running average of evidence, which counts as hidden from below one threshold until above another."""

    def __init__(self, hidden_below: float = _HIDDEN_BELOW, seen_above: float = _SEEN_ABOVE) -> None:
        self._hidden_below = hidden_below
        self._seen_above = seen_above
        self._average: float | None = None
        self._is_hidden = False

    def is_hidden(self, evidence: float, elapsed_s: float) -> bool:
        if self._average is None:
            self._average = evidence
        self._average += (evidence - self._average) * (1 - math.exp(-elapsed_s / _MEMORY_S))
        self._is_hidden = self._average < (self._seen_above if self._is_hidden else self._hidden_below)
        return self._is_hidden


class Occlusion:
    """Judges one person's limbs from picture to picture."""

    def __init__(self) -> None:
        self._feet = _Hysteresis()
        self._knees = _Hysteresis(_KNEES_HIDDEN_BELOW, _KNEES_SEEN_ABOVE)
        self._arm_parts = [_Hysteresis() for _ in _ARM_PARTS]

    def hidden_points(self, landmarks: Landmarks, is_close_up: bool, elapsed_s: float) -> list[int]:
        """The rows of the invented points. Arms are judged only in a close-up, where they are often out of view."""
        evidence = (landmarks.peaks + _PEAK_PER_LOGIT * landmarks.logits.sum(1)).tolist()
        feet = [evidence[row] for row in FEET]
        clearer_foot = max(fmean(feet[0::2]), fmean(feet[1::2]))
        are_feet_hidden = self._feet.is_hidden(clearer_foot, elapsed_s)
        are_knees_hidden = self._knees.is_hidden(fmean(landmarks.peaks[KNEES]), elapsed_s)

        if is_close_up:
            hidden = KNEES + FEET
            for rows, part in zip(_ARM_PARTS, self._arm_parts, strict=True):
                if part.is_hidden(evidence[rows[0]], elapsed_s):
                    hidden += rows
            return hidden
        if are_feet_hidden:
            return KNEES + FEET if are_knees_hidden else FEET
        return []
