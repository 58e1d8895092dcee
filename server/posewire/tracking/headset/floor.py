"""Find the floor of a headset's space in which it may not be at Y = 0, as in VRChat's.

A head that is low means a short person or a low floor. Telling them apart takes a height that does not rest on the
floor: the one that was given, or else one from the arms, whose length the controllers give in metres and the camera
as a fraction of the body. The floor is usually right, so it is moved only by a difference beyond that height's error.
"""

from posewire.tracking.headset.height import CROWN_ABOVE_HEAD_M, UPRIGHT_HEAD_M, StandingLevel
from posewire.tracking.timing import smoothing_gain
from posewire_protocol.arrays import Array

_SEARCH_S = 3.0  # of standing in view, in which the arms are measured
_MEMORY_S = 3.0
_GIVEN_HEIGHT_ERROR_M = 0.07  # shoes, posture and a round number
_ARM_HEIGHT_ERROR_M = 0.11  # a little more than the worst on held-out subjects
_FURTHEST_UNSEEN_M = 0.3  # without a camera, a head that is lower still belongs to somebody who sits


class FloorFinder:
    def __init__(self) -> None:
        self.floor_m = 0.0
        self._level = StandingLevel()
        self.restart()

    @property
    def is_searching(self) -> bool:
        return self._searched_s < _SEARCH_S

    def restart(self) -> None:
        """For another person. The floor stays where it is until they have been measured."""
        self._searched_s = 0.0
        self._mean_floor_m = 0.0
        self._weight = 0.0
        # The two sums of a least-squares fit of the camera's arms to the controllers'.
        self._arms_squared_m2 = 0.0
        self._arms_product_m = 0.0

    def measure_arms(self, by_camera: Array, by_devices: Array, body_height_m: float) -> None:
        """Both are wrists (count, 3) from the head, across the line of sight. The camera's are of a body that tall."""
        self._arms_squared_m2 += (by_devices * by_devices).sum().item()
        self._arms_product_m += (by_devices * by_camera).sum().item() / body_height_m

    def measure(
        self, body_height_m: float, body_head_m: float, head_y_m: float, given_height_m: float | None, seconds: float
    ) -> None:
        """In the camera's pose, a body of that height has its head that high. The real one is at that Y."""
        if body_head_m <= UPRIGHT_HEAD_M or seconds <= 0:
            return
        was_searching = self.is_searching
        self._searched_s += seconds
        head_per_height = body_head_m / body_height_m
        if given_height_m is not None:
            self._add_to_mean(head_y_m - head_per_height * given_height_m, seconds)
            self._follow(self._mean_floor_m)
        elif was_searching and self._arms_product_m > 0:
            self._add_to_mean(head_y_m - head_per_height * self._arms_squared_m2 / self._arms_product_m, seconds)
            self.floor_m = self._mean_floor_m if abs(self._mean_floor_m) > _ARM_HEIGHT_ERROR_M else 0.0

    def _add_to_mean(self, floor_m: float, seconds: float) -> None:
        gain = smoothing_gain(seconds, _MEMORY_S).item()
        self._weight += gain * (1 - self._weight)
        self._mean_floor_m += (floor_m - self._mean_floor_m) * gain / self._weight

    def guess(self, head_y_m: float, given_height_m: float | None, elapsed_s: float) -> None:
        """Until a camera has seen them, the floor is their height below the level at which their crown dwells."""
        crown_m = head_y_m + CROWN_ABOVE_HEAD_M
        if given_height_m is not None and self._weight == 0 and abs(crown_m - given_height_m) < _FURTHEST_UNSEEN_M:
            self._follow(self._level.add(crown_m, elapsed_s) - given_height_m)

    def _follow(self, floor_m: float) -> None:
        """A floor that has been moved stays so until it is well within the error, so that it does not flicker."""
        least_m = _GIVEN_HEIGHT_ERROR_M / 2 if self.floor_m else _GIVEN_HEIGHT_ERROR_M
        self.floor_m = floor_m if abs(floor_m) > least_m else 0.0
