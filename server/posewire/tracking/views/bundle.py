"""Refine the cameras' places, focal lengths and clocks together, by bundle adjustment over recent moments.

Each call is one Gauss-Newton step on the residuals of `bundle_model`, under a Cauchy loss. The joints are triangulated
afresh, and then eliminated by the Schur complement, which leaves eight unknowns for each camera. Rays alone leave the
rig's size open, and the angle between two cameras nearly so. The lifter's depths settle both.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posewire.tracking.views import bundle_model as model
from posewire.tracking.views.bundle_model import CENTRE, CLOCK, UNKNOWNS, ZOOM
from posewire.tracking.views.joint_rays import RayHistory
from posewire.tracking.views.placement import Placement
from posewire_protocol.arrays import Array, apply, cross

# Standard deviations.
_ACROSS_M = 0.02
_DEPTH_M = 0.24  # of a joint from the centre. The lifter is better than this, but errs alike in many frames
_CENTRE_ACROSS_M = 0.05
_CENTRE_DEPTH_M = 0.4
_ZOOM = 0.25  # of the logarithm of a guessed focal length
_OUTLIER = 2.5  # the scale of the Cauchy loss, in standard deviations

_INDEPENDENT_S = 1.0  # moments that are closer share their errors, and count as one
_VELOCITY_SPAN_S = 0.1
MARGIN_S = 0.06  # a camera must have frames for this long on both sides of a moment
_LARGEST_STEP = np.array([0.3, 0.3, 0.3, 1.5, 1.5, 1.5, 0.1, 0.05])  # of each unknown: radians, metres, seconds
_DAMPING = 1 / np.array([1, 1, 1, 4, 4, 4, 1, 0.03]) ** 2
_FIXED = 1e12  # the information of an unknown that is held

_DEVIATIONS_M = np.array(
    [(_ACROSS_M, _ACROSS_M, _DEPTH_M)] * 13 + [(_CENTRE_ACROSS_M, _CENTRE_ACROSS_M, _CENTRE_DEPTH_M)]
)


class BundleCamera(NamedTuple):
    history: RayHistory
    placement: Placement
    zoom: float | None  # its focal length over the guess that it came with, or None if that was no guess


class Adjustment(NamedTuple):
    placement: Placement
    zoom: float  # the factor for its focal length


def adjust(cameras: Sequence[BundleCamera], moments: Array, gain: float = 1.0) -> list[Adjustment]:
    """Go `gain` of one step. `moments` are on the rig's clock. The first camera's rotation and clock are held."""
    measured, velocities, weights = _sample(cameras, moments)
    rotations = np.array([camera.placement.rotation for camera in cameras])[:, None]
    positions = np.array([camera.placement.position for camera in cameras])[:, None, None]
    whitening = np.sqrt(weights)[..., None] / _DEVIATIONS_M
    points = (_triangulate(measured, whitening, rotations, positions) - positions) @ rotations
    np.minimum(points[..., 2], measured[..., 2] / 4, out=points[..., 2])  # none may be behind a camera

    misses = model.residual(measured, points) * whitening
    robustness = 1 / np.sqrt(1 + np.vecdot(misses, misses)[..., None] / _OUTLIER**2)
    whitening = (whitening * robustness)[..., None]
    by_point = _rotated_rows(model.by_point(measured, points) * whitening, rotations)
    by_camera = model.by_camera(measured, velocities, points) * whitening
    information, gradient, centre_by_camera = _eliminate_points(by_point, by_camera, misses * robustness)

    fraction = min(np.ptp(moments).item() / _INDEPENDENT_S + 1, len(moments)) / len(moments)
    prior, pull = _prior(cameras)
    change = np.linalg.solve(information * fraction + np.diag(prior), gradient * fraction + pull).reshape(-1, UNKNOWNS)
    change *= gain / max(1, np.abs(change / _LARGEST_STEP).max())

    # The whole rig is moved back by as much as the step would move the person.
    drift = centre_by_camera @ change.ravel()
    adjustments = []
    for camera, own in zip(cameras, change, strict=True):
        moved = model.changed(camera.placement, own)
        zoom = 1.0 if camera.zoom is None else np.exp(own[ZOOM]).item()
        adjustments.append(Adjustment(Placement(moved.rotation, moved.position - drift, moved.clock_s), zoom))
    return adjustments


def _sample(cameras: Sequence[BundleCamera], moments: Array) -> tuple[Array, Array, Array]:
    """Measured joints and their velocities (cameras, moments, 14, 3), and weights (cameras, moments, 14)."""
    around = (moments + np.array([[0], [-0.5], [0.5]]) * _VELOCITY_SPAN_S).ravel()
    samples = [camera.history.at(around - camera.placement.clock_s) for camera in cameras]
    shape = (len(cameras), 3, len(moments), -1)
    joints = model.with_centre(np.array([sample.joints for sample in samples])).reshape(*shape, 3)
    weights = np.array([sample.weights for sample in samples]).reshape(shape).min(1)
    weights = np.concatenate([weights, weights.mean(2, keepdims=True) ** 2], 2)
    return joints[:, 0], (joints[:, 2] - joints[:, 1]) / _VELOCITY_SPAN_S, weights


def _triangulate(measured: Array, whitening: Array, rotations: Array, positions: Array) -> Array:
    """The points (moments, 14, 3) in the rig, by weighted least squares: the centres first, and then the joints."""
    rows = _rotated_rows(model.by_point(measured, measured) * (whitening[..., None] + 1e-3), rotations)
    information = rows.swapaxes(-1, -2).copy() @ rows
    covariance = _inverse(information.sum(0))

    def meet(points: Array) -> Array:
        return apply(covariance, apply(information, points @ rotations.swapaxes(-1, -2) + positions).sum(0))

    centres = (meet(measured)[:, CENTRE:] - positions) @ rotations
    deeper = measured * (1 + (centres[..., 2:] - measured[..., CENTRE:, 2:]) / measured[..., 2:])
    return meet(deeper)


def _rotated_rows(rows: Array, rotations: Array) -> Array:
    """Derivatives (cameras, moments, 14, 3, 3) by a point in each camera's frame, as by one in the rig's."""
    return (rows.reshape(len(rows), -1, 3) @ rotations[:, 0].swapaxes(1, 2)).reshape(rows.shape)


def _inverse(matrices: Array) -> Array:
    """Of symmetric (*, 3, 3), by cofactors, which is several times quicker than LAPACK for so many small ones."""
    cofactors = cross(matrices[..., [1, 2, 0], :], matrices[..., [2, 0, 1], :])
    return cofactors / np.vecdot(cofactors[..., :1, :], matrices[..., :1, :])[..., None]


def _eliminate_points(by_point: Array, by_camera: Array, misses: Array) -> tuple[Array, Array, Array]:
    """The cameras' normal equations, and how the mean of the centres moves (3, unknowns) with their solution."""
    count, moments, points = misses.shape[:3]
    transposed = by_point.swapaxes(-1, -2).copy()
    covariance = _inverse((transposed @ by_point).sum(0) + 1e-3 * np.eye(3))
    coupling = np.concatenate(transposed @ by_camera, -1)  # (moments, 14, 3, unknowns)
    following = covariance @ coupling

    flat_following = following.reshape(-1, count * UNKNOWNS)
    information = -flat_following.T @ coupling.reshape(flat_following.shape)
    gradient = -flat_following.T @ apply(transposed, misses).sum(0).ravel()
    for camera in range(count):
        own = slice(camera * UNKNOWNS, (camera + 1) * UNKNOWNS)
        jacobian = by_camera[camera].reshape(moments * points * 3, UNKNOWNS)
        information[own, own] += jacobian.T @ jacobian
        gradient[own] += jacobian.T @ misses[camera].ravel()
    return information, gradient, -following[:, CENTRE].mean(0)


def _prior(cameras: Sequence[BundleCamera]) -> tuple[Array, Array]:
    """The diagonal that is added to the information, and what is added to the gradient."""
    prior = np.tile(_DAMPING, (len(cameras), 1))
    pull = np.zeros_like(prior)
    prior[0, :ZOOM] = prior[0, CLOCK] = _FIXED
    for row, camera in enumerate(cameras):
        if camera.zoom is None:
            prior[row, ZOOM] = _FIXED
        else:
            prior[row, ZOOM] = 1 / _ZOOM**2
            pull[row, ZOOM] = -np.log(camera.zoom) / _ZOOM**2
    return prior.ravel(), pull.ravel()
