"""The person's height as the headset measures it, which gives the camera's picture its scale."""

import numpy as np

from posewire.tracking.timing import smoothing_gain
from posewire_protocol import skeleton

CROWN_ABOVE_HEAD_M = skeleton.END_SITES["Head"][1]
UPRIGHT_HEAD_M = 0.8  # a head that is lower, as when lying, says little of height

_MEMORY_S = 10.0
_DOUBTED_WEIGHT = 0.02  # that of a fifth of a second
_SHORTEST_M = 0.9
_TALLEST_M = 2.3
_SHORTEST_UNSEEN_M = 1.5  # without a camera, a lower head is taken for a crouch
_LOWEST_STANDING_M = 1.4  # and one lower than this, for sitting: it leaves the height alone

_LEVELS_M = np.arange(0.2, 3.0, 0.01)
_LEVEL_SPREAD_M = 0.02  # a standing head bobs by about this much
_LEVEL_MEMORY_S = 20.0
_RIVAL_FRACTION = 0.7  # of the longest dwell, at which a higher level wins: people crouch for longer than they tiptoe
_OTHER_WEARER_M = 0.06  # a level this far from the height that a camera measured is somebody else's


class StandingLevel:
    """The height at which the crown dwells. A jump, or a headset that is lifted off, passes too soon to count.

    It is a mode of a histogram over time, which forgets.
    """

    def __init__(self) -> None:
        self._dwell = np.zeros(len(_LEVELS_M))

    def add(self, crown_m: float, seconds: float) -> float:
        """Returns the level."""
        nearness = np.exp(-0.5 * ((_LEVELS_M - min(crown_m, _LEVELS_M[-1])) / _LEVEL_SPREAD_M) ** 2)
        self._dwell += (nearness - self._dwell) * smoothing_gain(seconds, _LEVEL_MEMORY_S)
        is_peak = self._dwell >= np.maximum(np.roll(self._dwell, 1), np.roll(self._dwell, -1))
        return _LEVELS_M[is_peak & (self._dwell >= _RIVAL_FRACTION * self._dwell.max())][-1].item()


class HeightEstimator:
    def __init__(self) -> None:
        self.height_m: float | None = None
        self._weight = 0.0  # of the camera's measurements, from 0 towards 1
        self._level: StandingLevel | None = None  # while no camera sees them

    def measure(self, body_height_m: float, body_head_m: float, head_m: float, seconds: float) -> None:
        """In the pose that the camera sees, a body of that height has its head that high, and the person `head_m`."""
        gain = smoothing_gain(seconds, _MEMORY_S).item()
        if body_head_m <= UPRIGHT_HEAD_M or gain <= 0:
            return
        measured_m = min(max(body_height_m * head_m / body_head_m, _SHORTEST_M), _TALLEST_M)
        known_m = self.height_m or measured_m
        self._weight += gain * (1 - self._weight)
        self.height_m = known_m + (measured_m - known_m) * gain / self._weight
        self._level = None

    def doubt(self) -> None:
        """This may be somebody else, so let new measurements take over within a second or so."""
        self._weight = min(self._weight, _DOUBTED_WEIGHT)

    def lower_floor(self, by_m: float) -> None:
        """The floor has turned out to be this much lower, so the person is that much taller."""
        if self.height_m is not None:
            self.height_m = min(max(self.height_m + by_m, _SHORTEST_M), _TALLEST_M)

    def guess(self, head_m: float, elapsed_s: float) -> None:
        """Without a camera, a person is as tall as the level at which their head dwells."""
        is_measured = self._weight > 0
        if self._level is None:
            self._level = StandingLevel()
            if self.height_m is not None:
                self._level.add(self.height_m, self._weight * _MEMORY_S)
        self.height_m = self.height_m or _SHORTEST_UNSEEN_M

        crown_m = head_m + CROWN_ABOVE_HEAD_M
        if crown_m < _LOWEST_STANDING_M:
            return
        level_m = self._level.add(crown_m, elapsed_s)
        if not is_measured or abs(level_m - self.height_m) > _OTHER_WEARER_M:
            self.height_m = min(max(level_m, _SHORTEST_UNSEEN_M), _TALLEST_M)
            self._weight = 0.0
