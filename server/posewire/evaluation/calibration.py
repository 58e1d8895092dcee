"""Solve a camera from matching 2D and 3D points."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from posewire.evaluation.cameras import UNMOVED, Camera, Lens, Placement
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import matrix_from_rotvec

_LEAST_NOISE_PX = 0.01
_INDEPENDENT_POINTS = 150  # a detector's errors last, so thousands of points are worth only about this many


class Matches(NamedTuple):
    points: Array  # (n, 3) in metres
    pixels: Array  # (n, 2)
    body_px: Array  # (n,) how long the body is in the picture

    def misfit(self, camera: Camera) -> float:
        """How far a typical point lands from its pixel, in body lengths."""
        seen = camera.placement.view(self.points)
        off = norm(camera.lens.project(seen) - self.pixels)[:, 0] / self.body_px
        return float(np.median(np.where(seen[:, 2] > 0, off, np.inf)))


def solve(matches: Matches, lens: Lens, freedom: Array, is_placed: bool) -> Camera:
    """The camera that best explains the matches, kept near `lens` in whatever they leave open.

    `freedom` (5,) is how far the logarithm of the focal length, the centre's x and y, k1 and k2 may be from `lens`,
    as standard deviations. With `is_placed`, the points are in the camera's frame already.
    """
    start = UNMOVED if is_placed else _place(matches, lens)
    middle = start.view(matches.points).mean(0)

    def camera(change: Array) -> Camera:
        zoom, x, y, k1, k2 = freedom * change[:5].clip(-20, 20)
        changed = Lens(
            lens.focal * np.exp(zoom), np.add(lens.centre, (x, y)), np.add(lens.distortion, (k1, k2, 0, 0, 0))
        )
        if is_placed:
            return Camera(changed, UNMOVED)
        turn = matrix_from_rotvec(0.1 * change[5:8])  # about the body, and backing away as the lens grows longer
        origin = turn @ (start.world_origin - middle) + middle * (1, 1, np.exp(zoom)) + 0.3 * change[8:]
        return Camera(changed, Placement(turn @ start.world_to_camera, origin))

    def off_px(change: Array) -> Array:
        lens, placement = camera(change)
        return lens.project(placement.view(matches.points)) - matches.pixels

    change = np.zeros(5 if is_placed else 11)
    worth = np.sqrt(min(_INDEPENDENT_POINTS / len(matches.points), 1))
    for _ in range(5):  # each round finds the noise anew, and discounts the points that are far beyond it
        off = norm(off_px(change))
        noise = max(np.median(off), _LEAST_NOISE_PX)
        weight = worth / np.hypot(noise, off / 2)
        fit = least_squares(lambda c, w=weight: np.r_[(w * off_px(c)).ravel(), c[:5]], change, max_nfev=8, ftol=1e-4)
        change = fit.x
    return camera(change)


def _place(matches: Matches, lens: Lens) -> Placement:
    rays = lens.unproject(matches.pixels).astype(float)
    try:
        _, rotvec, origin = cv2.solvePnP(matches.points, rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    except cv2.error:  # the points are all in one spot, which the misfit will show
        return UNMOVED
    placement = Placement(matrix_from_rotvec(rotvec.ravel()), origin.ravel())
    return placement if np.isfinite(origin).all() else UNMOVED
