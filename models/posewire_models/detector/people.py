"""What is remembered of each person in view. Lengths are in picture widths, since a camera's pictures may shrink."""

import math
from statistics import median

import numpy as np

from posewire_models.detector.blazepose import Landmarks
from posewire_models.detector.crop import Crop
from posewire_models.detector.headset_match import Trail
from posewire_models.detector.keypoints import NAMES

_BONES_M = {("shoulder", "hip"): 0.5, ("hip", "knee"): 0.39, ("knee", "ankle"): 0.38}  # between BlazePose's points
_BONES = [(f"{side}_{a}", f"{side}_{b}", m) for (a, b), m in _BONES_M.items() for side in ("left", "right")]
_BONES.append(("left_shoulder", "right_shoulder", 0.36))
_STARTS = [NAMES.index(start) for start, _, _ in _BONES]
_ENDS = [NAMES.index(end) for _, end, _ in _BONES]
_LENGTHS_M = np.array([length_m for _, _, length_m in _BONES])

_STAY_RADIUS = 0.22  # in sides of a crop: about half a metre
_STAY_S = 2.0  # within that radius
_LONG_STAY_S = 6.0  # anywhere in view; a passer-by has crossed it by then


class PersonInView:
    def __init__(self, crop: Crop, t: float) -> None:
        self.crop = crop  # where they last were; until they have been read, the person detector's guess
        self.has_been_read = False
        self.first_t = t
        self.last_t = t
        self.trail = Trail()
        self._spot = crop
        self._on_spot_since = t

    @property
    def metre(self) -> float:
        """How long a metre is in the picture where they are. It is longer for somebody nearer.

        It goes by the bone that is second least foreshortened, so that bending or sitting does not make a person small.
        """
        _, points = self.trail.since(-math.inf)
        bones = points[:, _STARTS] - points[:, _ENDS]
        metres = np.hypot(bones[..., 0], bones[..., 1]) / _LENGTHS_M
        return median(np.sort(metres)[:, -2].tolist())

    @property
    def has_stayed(self) -> bool:
        return self.last_t - self._on_spot_since >= _STAY_S or self.last_t - self.first_t >= _LONG_STAY_S

    def note(self, landmarks: Landmarks, width_px: int, t: float) -> None:
        self.crop = landmarks.next_crop.scaled(1 / width_px)
        self.has_been_read = True
        self.last_t = t
        self.trail.add(t, landmarks.points[:, :3] / (width_px, width_px, 1))
        if math.hypot(self.crop.x - self._spot.x, self.crop.y - self._spot.y) > _STAY_RADIUS * self.crop.side:
            self._spot = self.crop
            self._on_spot_since = t
