"""How far a clip's tracked joints are from its true ones. docs/accuracy.md defines each figure."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from posewire_models import pose_errors
from posewire_protocol.arrays import Array, norm
from posewire_protocol.mirroring import mirror_indices
from posewire_protocol.resampling import Resampling
from posewire_protocol.rotations import nearest_rotation

PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = tuple(f"{side}_{part}" for part in PARTS for side in ("left", "right"))

_HIPS = [JOINTS.index("left_hip"), JOINTS.index("right_hip")]
_ANKLES = [JOINTS.index("left_ankle"), JOINTS.index("right_ankle")]
_Y = 1

_STEP_S = 1 / 30  # at which both are sampled, so that jitter means the same for every camera
_WORST_PERCENTILE = 98
_PLANTED_M_S = 0.15  # a true ankle that is slower than this is planted
_SMOOTHING_S = 0.05  # the standard deviation of a Gaussian window, which keeps noise out of speeds
_STANDING_ANKLE_M = 0.08
_STANDING_PERCENTILE = 25  # of the lower ankle's heights: low enough to leave steps and jumps out
_TRIED_LAGS_S = np.arange(-100, 201, 4) / 1000


@dataclass(frozen=True)
class Trajectory:
    """The JOINTS over time: in metres, right-handed, with Y up."""

    times: Array  # (frames,) in seconds, rising
    joints: Array  # (frames, 12, 3)

    def at(self, times: Array) -> Array:
        return Resampling.between(self.times, times).linear(self.joints)

    def mirrored(self) -> Self:
        """The person whom a mirror shows: their left side moves as this one's right does."""
        return type(self)(self.times, self.joints[:, mirror_indices(JOINTS)] * (-1, 1, 1))


class Scores(NamedTuple):
    """One clip's figures. One that does not apply is NaN, as skate is if no foot is ever planted."""

    pose_mm: float
    body_mm: float
    worst_mm: float
    world_mm: float
    jitter_mm: float
    skate_mm_s: float
    tilt_deg: float
    floor_mm: float
    size_pct: float
    lag_ms: float


def score(result: Trajectory, truth: Trajectory, *, has_floor: bool = True) -> Scores:
    """Over the time that both cover. `has_floor` is whether the result is meant to stand on Y = 0."""
    start_s = max(result.times[0], truth.times[0])
    end_s = min(result.times[-1], truth.times[-1])
    times = np.arange(start_s, end_s, _STEP_S)
    tracked = result.at(times)
    true = truth.at(times)

    true_body = _from_pelvis(true)
    unfitted_body = _from_pelvis(tracked)
    body = _fitted_once(unfitted_body, true_body)
    world = _fitted_once(tracked, true)
    body_errors = pose_errors.distances(body, true_body)
    standing_ankle_m = float(np.percentile(tracked[:, _ANKLES, _Y].min(1), _STANDING_PERCENTILE))
    return Scores(
        pose_mm=1000 * pose_errors.distances(pose_errors.aligned(tracked, true), true).mean(),
        body_mm=1000 * body_errors.mean(),
        worst_mm=1000 * float(np.percentile(body_errors.mean(1), _WORST_PERCENTILE)),
        world_mm=1000 * pose_errors.distances(world, true).mean(),
        jitter_mm=1000 * norm(np.diff(body - true_body, 2, axis=0)).mean(),
        skate_mm_s=1000 * _skate_m_s(world, true),
        tilt_deg=_tilt_deg(unfitted_body, true_body),
        floor_mm=1000 * abs(standing_ankle_m - _STANDING_ANKLE_M) if has_floor else np.nan,
        size_pct=100 * abs(float(np.linalg.norm(unfitted_body) / np.linalg.norm(true_body)) - 1),
        lag_ms=1000 * _lag_s(times, body, true_body),
    )


def _from_pelvis(joints: Array) -> Array:
    return joints - joints[:, _HIPS].mean(1, keepdims=True)


def _fitted_once(tracked: Array, true: Array) -> Array:
    """Procrustes alignment of the whole clip, as if it were one frame."""
    return pose_errors.aligned(tracked.reshape(1, -1, 3), true.reshape(1, -1, 3)).reshape(true.shape)


def _smoothed(joints: Array) -> Array:
    return gaussian_filter1d(joints, _SMOOTHING_S / _STEP_S, axis=0)


def _ankle_speeds_m_s(joints: Array) -> Array:
    return norm(np.diff(joints[:, _ANKLES], axis=0)) / _STEP_S


def _skate_m_s(tracked: Array, true: Array) -> float:
    is_planted = _ankle_speeds_m_s(_smoothed(true)) < _PLANTED_M_S
    return _ankle_speeds_m_s(tracked)[is_planted].mean() if is_planted.any() else np.nan


def _tilt_deg(tracked: Array, true: Array) -> float:
    """How far the rotation that fits the whole clip moves the Y axis."""
    tracked_points = tracked.reshape(-1, 3)
    rotation = nearest_rotation((tracked_points - tracked_points.mean(0)).T @ true.reshape(-1, 3))
    return np.degrees(np.arccos(rotation[_Y, _Y].clip(-1, 1)))


def _lag_s(times: Array, tracked: Array, true: Array) -> float:
    """The delay at which the two velocities agree best. It is NaN in a clip too short to try every delay."""
    compared = times[(times + _TRIED_LAGS_S[0] > times[0]) & (times + _TRIED_LAGS_S[-1] < times[-1])]
    if not len(compared):
        return np.nan
    tracked_velocity = make_interp_spline(times, _smoothed(tracked)).derivative()
    true_velocities = make_interp_spline(times, _smoothed(true)).derivative()(compared)
    errors = [pose_errors.distances(tracked_velocity(compared + lag), true_velocities).mean() for lag in _TRIED_LAGS_S]
    return _TRIED_LAGS_S[np.argmin(errors)]
