"""The person's height as the headset measures it, which gives the camera's picture its scale."""

from posewire.tracking.averages import gain
from posewire_protocol import skeleton

MEMORY_S = 10.0
_SHORTEST_M, _SHORTEST_UNSEEN_M, _TALLEST_M = 0.9, 1.5, 2.3
_UPRIGHT_M = 0.8  # a head lower than this, as when lying, says little


class Stature:
    def __init__(self) -> None:
        self.height_m: float | None = None
        self._weight = 0.0

    def measure(self, body_height_m: float, body_head_m: float, head_m: float, seconds: float) -> None:
        """In the pose that the camera sees, a body of that height has its head that high, and the person `head_m`."""
        if body_head_m > _UPRIGHT_M and (share := gain(seconds, MEMORY_S).item()) > 0:
            height_m = min(max(body_height_m * head_m / body_head_m, _SHORTEST_M), _TALLEST_M)
            self._weight += share * (1 - self._weight)
            known = self.height_m or height_m
            self.height_m = known + (height_m - known) * share / self._weight

    def guess(self, head_m: float) -> None:
        """Until the camera has seen them, a person is as tall as their head has been high."""
        if not self._weight:
            crown_m = head_m + skeleton.END_SITES["Head"][1]
            self.height_m = min(max(self.height_m or _SHORTEST_UNSEEN_M, crown_m), _TALLEST_M)
