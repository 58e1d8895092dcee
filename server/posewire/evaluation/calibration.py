"""Solve a camera from corresponding 2D and 3D points.

PnP gives a first pose. Iteratively reweighted least squares then minimises the reprojection error over the pose and
the lens together, with a Gaussian prior on the lens.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from posewire.evaluation.cameras import IDENTITY, CalibratedCamera, DatasetExtrinsics, Lens
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import matrix_from_rotvec

# The unknowns are changes from the first guess, each in a unit that makes it about 1.
_LENS = slice(0, 5)  # in the prior's standard deviations
_ROTATION = slice(5, 8)
_TRANSLATION = slice(8, 11)
_ROTATION_UNIT_RAD = 0.1
_TRANSLATION_UNIT_M = 0.3
_MOST_DEVIATIONS = 20  # keeps a wild step's focal length finite

_REWEIGHTINGS = 5
_EVALUATIONS_EACH = 8
_COST_TOLERANCE = 1e-4
_LEAST_NOISE_PX = 0.01
_OUTLIER_NOISES = 2  # a point that is this many times the noise away counts for half
_INDEPENDENT_POINTS = 150  # a detector's errors last, so thousands of points are worth only about this many


class Correspondences(NamedTuple):
    points: Array  # (n, 3) in metres
    pixels: Array  # (n, 2)
    body_px: Array  # (n,) how long the body is in the picture

    def reprojection_error(self, camera: CalibratedCamera) -> float:
        """How far a typical point lands from its pixel, in body lengths."""
        in_camera = camera.extrinsics.to_camera(self.points)
        errors = norm(camera.lens.project(in_camera) - self.pixels)[:, 0] / self.body_px
        return float(np.median(np.where(in_camera[:, 2] > 0, errors, np.inf)))


class LensPrior(NamedTuple):
    mean: Lens
    deviations: Array  # (5,) of the logarithm of the focal length, the centre's x and y, k1 and k2


def solve(correspondences: Correspondences, prior: LensPrior, is_in_camera_frame: bool) -> CalibratedCamera:
    """The camera that best explains the points. Where they are in its frame already, only the lens is solved."""
    points = correspondences.points
    first_guess = IDENTITY if is_in_camera_frame else _solve_pnp(correspondences, prior.mean)
    body_centre = first_guess.to_camera(points).mean(0)

    def camera_for(unknowns: Array) -> CalibratedCamera:
        log_zoom, x, y, k1, k2 = prior.deviations * unknowns[_LENS].clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        zoom = np.exp(log_zoom)
        lens = Lens(
            focal=prior.mean.focal * zoom,
            centre=np.add(prior.mean.centre, (x, y)),
            distortion=np.add(prior.mean.distortion, (k1, k2, 0, 0, 0)),
        )
        if is_in_camera_frame:
            return CalibratedCamera(lens, IDENTITY)
        # The camera orbits the body, and backs away as the lens grows longer, so that the unknowns are independent.
        rotation = matrix_from_rotvec(_ROTATION_UNIT_RAD * unknowns[_ROTATION])
        origin = rotation @ (first_guess.world_origin - body_centre) + body_centre * (1, 1, zoom)
        origin += _TRANSLATION_UNIT_M * unknowns[_TRANSLATION]
        return CalibratedCamera(lens, DatasetExtrinsics(rotation @ first_guess.world_to_camera, origin))

    def errors_px(unknowns: Array) -> Array:
        lens, extrinsics = camera_for(unknowns)
        return lens.project(extrinsics.to_camera(points)) - correspondences.pixels

    def residuals(unknowns: Array, weights: Array) -> Array:
        return np.r_[(weights * errors_px(unknowns)).ravel(), unknowns[_LENS]]

    unknowns = np.zeros(_LENS.stop if is_in_camera_frame else _TRANSLATION.stop)
    independence = np.sqrt(min(_INDEPENDENT_POINTS / len(points), 1))
    for _ in range(_REWEIGHTINGS):
        distances_px = norm(errors_px(unknowns))
        noise_px = max(np.median(distances_px), _LEAST_NOISE_PX)
        weights = independence / np.hypot(noise_px, distances_px / _OUTLIER_NOISES)  # Cauchy's
        unknowns = least_squares(
            residuals, unknowns, args=(weights,), max_nfev=_EVALUATIONS_EACH, ftol=_COST_TOLERANCE
        ).x
    return camera_for(unknowns)


def _solve_pnp(correspondences: Correspondences, lens: Lens) -> DatasetExtrinsics:
    rays = lens.unproject(correspondences.pixels).astype(float)
    try:
        _, rotvec, origin = cv2.solvePnP(correspondences.points, rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    except cv2.error:  # the points are all in one spot, which the reprojection error will show
        return IDENTITY
    return (
        DatasetExtrinsics(matrix_from_rotvec(rotvec.ravel()), origin.ravel()) if np.isfinite(origin).all() else IDENTITY
    )
