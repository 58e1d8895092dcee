"""Judge whether somebody in a picture moves as a headset and its controllers do, wherever the camera stands.

The devices' last few seconds are projected by weak perspective along each of a grid of lines of sight, at each of a few
lags between the clocks. The camera's roll and the person's size are then one complex factor, which least squares gives.
What the best of these leaves unexplained is the error.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from posewire_models.detector.keypoints import both_sides
from posewire_protocol.arrays import Array

_WINDOW_S = 2.5
_SHORTEST_WINDOW_S = 1.4
_MOST_SAMPLES = 600  # the window, at 240 pictures a second
_LAGS_S = np.arange(-0.3, 0.25, 0.1)  # a picture's time is more often late than early
_SIZE_FACTORS = (0.7, 1.4)  # how wrong the person's size in the picture may be
_OFFSET_WEIGHT = 0.3  # of where a hand is from the head, which is known less well than how either moves
_LEAST_HAND_MOVE_M = 0.01  # a controller that moves less may have been put down
_LEAST_VISIBILITY = 0.5
_LEAST_SEEN = 0.6  # of the window, for a part to count

# A wearer's relative error is 0.1 to 0.4, and a stranger's nearly always above 0.7, unless only the head is compared.
_GOOD_ERROR = 0.4
_POOR_ERROR = 0.55
_TOLERABLE_ERROR = 0.65  # for somebody who is clearly better than the person followed
_CLEARLY_BETTER = 0.65  # of that person's error
_LEAST_MOVEMENT_M = 0.07  # less cannot be told from noise

# The points that each device lies between: the eyes, and each hand's wrist and knuckles.
_HANDS = both_sides("wrist", "pinky", "index")
_POINTS_OF_DEVICES = (both_sides("eye"), _HANDS[0::2], _HANDS[1::2])
_ARMS = both_sides("shoulder", "elbow", "wrist")
_SWAP_RATIO = 0.6  # the sides were swapped if crossing them leaves no more than this of a step
_HAND_ORDERS = ([0, 1, 2], [0, 2, 1])  # a mirrored camera swaps the sides, and so may a view of somebody's back


def _projections() -> Array:
    """(3, lines of sight): takes a place in the headset's space to x + iy in the picture, where y is down."""
    yaw, pitch = (grid.ravel() for grid in np.meshgrid(np.radians(range(0, 360, 20)), np.radians([-15, 10, 35])))
    right = np.array([np.cos(yaw), np.zeros_like(yaw), -np.sin(yaw)])
    down = np.array([np.sin(pitch) * np.sin(yaw), -np.cos(pitch), np.sin(pitch) * np.cos(yaw)])
    return right + 1j * down


_PROJECTIONS = _projections()


class Trail:
    """The last few seconds of a head and two hands, in a picture or in the headset's space."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_MOST_SAMPLES)
        self._places: deque[Array] = deque(maxlen=_MOST_SAMPLES)

    def add(self, t: float, places: Array) -> None:
        self._times.append(t)
        self._places.append(places)
        while self._times[0] < t - _WINDOW_S:
            self._times.popleft()
            self._places.popleft()

    @property
    def span_s(self) -> float:
        return self._times[-1] - self._times[0] if self._times else 0.0

    def since(self, t: float) -> tuple[Array, Array]:
        times = np.array(self._times)
        is_wanted = times >= t
        return times[is_wanted], np.array(self._places)[is_wanted]


class Match(NamedTuple):
    """Both are root mean squares, in metres."""

    error_m: float
    movement_m: float  # of the head and hands in the picture, about their mean places

    @property
    def relative_error(self) -> float:
        return self.error_m / max(self.movement_m, _LEAST_MOVEMENT_M)

    @property
    def is_good(self) -> bool:
        """Keeping still together proves nothing."""
        return self.movement_m > _LEAST_MOVEMENT_M and self.relative_error < _GOOD_ERROR

    @property
    def is_poor(self) -> bool:
        return self.relative_error > _POOR_ERROR

    def beats(self, other: "Match") -> bool:
        return other.is_poor and self.relative_error < min(_TOLERABLE_ERROR, _CLEARLY_BETTER * other.relative_error)


def match(person: Trail, metre: float, devices: Trail, since: float = -math.inf) -> Match | None:
    """None if there is too little to compare. `metre` is the length of one at the person, in their trail's unit.

    The person's trail has BlazePose's points, and that of the devices their positions (3, 3), with NaN for untracked.
    """
    if min(person.span_s, devices.span_s) < _SHORTEST_WINDOW_S:
        return None
    device_times, positions = devices.since(-math.inf)
    times, points = person.since(max(since, device_times[0]))
    if not len(times) or times[-1] - times[0] < _SHORTEST_WINDOW_S:
        return None

    parts = np.stack([points[:, rows].mean(1) for rows in _POINTS_OF_DEVICES], 1)
    is_swapped = _swapped_since_first(points)
    parts[is_swapped] = parts[is_swapped][:, _HAND_ORDERS[1]]
    lagged = _at_each_lag(device_times, positions, times)
    is_worn = np.isfinite(positions.sum((0, 2)))
    is_worn[1:] &= np.ptp(positions[:, 1:], axis=0).max(1) >= _LEAST_HAND_MOVE_M
    matches = [_match_parts(parts[:, order], metre, lagged, is_worn) for order in _HAND_ORDERS]
    return min(filter(None, matches), default=None)


def _swapped_since_first(points: Array) -> Array:
    """At which times BlazePose has left and right the other way round than at the first."""
    pairs = points[:, _ARMS, :2].reshape(len(points), -1, 2, 2)
    as_named = np.abs(pairs[1:] - pairs[:-1]).sum((1, 2, 3))
    crossed = np.abs(pairs[1:, :, ::-1] - pairs[:-1]).sum((1, 2, 3))
    return np.append(0, np.cumsum(crossed < _SWAP_RATIO * as_named)) % 2 == 1


def _match_parts(parts: Array, metre: float, lagged: Array, is_worn: Array) -> Match | None:
    """`parts` (times, 3, 3) has x, y and visibility for each device."""
    is_seen = parts[..., 2] >= _LEAST_VISIBILITY
    is_used = is_worn & (is_seen.mean(0) >= _LEAST_SEEN)
    if not is_used.any():
        return None
    is_seen = is_seen[:, is_used]
    samples = np.count_nonzero(is_seen)

    in_picture = (parts[:, is_used, :1] + 1j * parts[:, is_used, 1:2]) / metre
    by_camera = _compared(in_picture, is_seen)[:, 0]
    by_devices = _compared(lagged[:, :, is_used], is_seen)
    error_m = math.sqrt(_least_squared_error(by_camera, by_devices) / samples)
    return Match(error_m, movement_m=float(np.linalg.norm(by_camera[:samples])) / math.sqrt(samples))


def _at_each_lag(times: Array, positions: Array, wanted_times: Array) -> Array:
    """(lags, wanted times, parts, 3)."""
    lagged = wanted_times + _LAGS_S[:, None]
    columns = [np.interp(lagged, times, column) for column in positions.reshape(len(times), -1).T]
    return np.stack(columns, -1).reshape(*lagged.shape, -1, 3)


def _compared(places: Array, is_seen: Array) -> Array:
    """From (*, times, parts, axes): each seen place from its part's mean; then the means from the first part's."""
    counts = is_seen.sum(0)[:, None]
    means = (places * is_seen[..., None]).sum(-3, keepdims=True) / counts
    offsets = (means[..., 0, 1:, :] - means[..., 0, :1, :]) * _OFFSET_WEIGHT * np.sqrt(counts[1:])
    return np.concatenate([(places - means)[..., is_seen, :], offsets], -2)


def _least_squared_error(by_camera: Array, by_devices: Array) -> float:
    """Of |camera - factor · projection|², over lags, lines of sight, and factors of any angle and a likely size."""
    correlation = np.abs(by_camera.conj() @ by_devices @ _PROJECTIONS)
    energy = (_PROJECTIONS.conj() * (by_devices.mT @ by_devices @ _PROJECTIONS)).sum(1).real
    size = np.clip(correlation / np.maximum(energy, np.finfo(float).eps), *_SIZE_FACTORS)
    errors = np.vdot(by_camera, by_camera).real - 2 * size * correlation + size**2 * energy
    return max(float(errors.min()), 0.0)
