"""Measure a camera's rotation since one picture, the key frame, from how that picture's corners have moved.

Bystanders, screens and mistakes of optical flow move in their own ways. RANSAC finds the largest set of corners that
move together, and a rotation is fitted to their rays by Kabsch's method, with less weight for those that fit badly.
"""

from typing import NamedTuple

import cv2
import numpy as np

from posewire.tracking.background import FEWEST_CORNERS, Background, PersonInPicture
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import nearest_rotation

_AGREEING_PX = 1.0
_AGREEING_FRACTION = 0.1  # of the corners' move, for parallax and for a focal length that is only a guess
_RANSAC_TRIES = 200
_REFITS = 2
_LEAST_SPAN = 0.08  # of the picture's area, for the corners that agree

_WIDEST_TURN_RAD = np.radians(6)  # from a key frame, beyond which too few of its corners are left in view
_LEAST_SUPPORT = 0.6  # of the most that it has had
_WALKED_PX = 30

_STAYED_PX = 0.3
_FEWEST_STAYED = 4
_JUMP_RAD = np.radians(1.5)  # of the person between two pictures, which may be a bump
_ROOM_SPAN = 0.3  # of the picture's area
_CLEAR_MOVE = 4  # times what the rotation leaves unexplained. A change of light shifts corners too, but every way


class Measurement(NamedTuple):
    orientation: Array  # (3, 3)
    support: int  # how many corners it rests on
    is_clear: bool  # that the camera has turned since the last orientation, and not merely something before it


class KeyFrame:
    """`orientation` is the camera's when the picture was taken. Orientations are as in `stabilisation`."""

    def __init__(self, background: Background, orientation: Array) -> None:
        self.background = background
        self.orientation = orientation
        self.corners = background.find_corners()
        self._best_support = 0  # some corners are only noise, and never agree

    def corners_at(self, orientation: Array) -> Array:
        """Where the corners are for a camera with this orientation."""
        return self.background.rotated(self.corners, orientation.T @ self.orientation)

    def serves_on(self, measurement: Measurement) -> bool:
        """Take note of a measurement, and say whether this key frame is good for another."""
        self._best_support = max(self._best_support, measurement.support)
        has_support = measurement.support >= _LEAST_SUPPORT * self._best_support
        return has_support and angle_between(measurement.orientation, self.orientation) < _WIDEST_TURN_RAD

    def is_left_behind(self, person: PersonInPicture) -> bool:
        """Whether the person has gone so far that they may hide its corners, and have laid bare others."""
        return bool(norm(person.centre() - self.background.person.centre()).item() > _WALKED_PX)

    def measure(self, now: Background, last_orientation: Array, last_person: PersonInPicture) -> Measurement | None:
        """The camera's orientation, or None if too few corners agree. `last_person` was seen with `last_orientation`.

        After a bump the corners may be beyond the reach of optical flow, but they have jumped as far as the person.
        """
        in_both = now.person.is_present() & last_person.is_present()
        rays = now.rays(now.person.pixels()[in_both])
        last_rays = now.rays(last_person.pixels()[in_both]) @ last_orientation.T  # in the steady frame
        jump_rad = _distance(rays @ last_orientation.T, last_rays)
        guesses = (
            [last_orientation, nearest_rotation(last_rays.T @ rays)] if jump_rad > _JUMP_RAD else [last_orientation]
        )

        measurements = filter(None, (self._measure_from(now, last_orientation, guess) for guess in guesses))
        best = max(measurements, key=lambda measurement: measurement.support, default=None)
        if best and jump_rad > _JUMP_RAD and _CLEAR_MOVE * _distance(rays @ best.orientation.T, last_rays) < jump_rad:
            return best._replace(is_clear=True)
        return best

    def _measure_from(self, now: Background, last_orientation: Array, guess: Array) -> Measurement | None:
        last_pixels = self.corners_at(last_orientation)
        pixels, is_found = now.follow(self.background, self.corners, guess.T @ self.orientation)
        rows = np.flatnonzero(is_found)
        if len(rows) < FEWEST_CORNERS:
            return None
        tolerance_px = _AGREEING_PX + _AGREEING_FRACTION * float(np.median(norm(pixels[rows] - self.corners[rows])))
        rows = rows[_is_background(last_pixels[rows], pixels[rows], tolerance_px)]
        if len(rows) < FEWEST_CORNERS or _span(pixels[rows]) < _LEAST_SPAN * now.grey.size:
            return None

        orientation = self.orientation @ _fit_rotation(now.rays(pixels[rows]), self.background.rays(self.corners[rows]))
        moved_px = norm(pixels - last_pixels)[rows].mean()
        unexplained_px = norm(pixels - self.corners_at(orientation))[rows].mean()
        is_clear = moved_px > _CLEAR_MOVE * unexplained_px and _is_whole_room(pixels[rows], now)
        return Measurement(orientation, len(rows), is_clear)


def angle_between(first: Array, second: Array) -> float:
    """Of two rotations."""
    return float(np.arccos(np.clip((np.vdot(first, second) - 1) / 2, -1, 1)))


def _distance(rays: Array, others: Array) -> float:
    """The median angle between pairs of rays, or 0 if there are none."""
    return float(np.median(norm(rays - others))) if len(rays) else 0.0


def _is_background(before: Array, after: Array, tolerance_px: float) -> Array:
    """The corners that stayed, or those that moved together, whichever span more. A screen's frame spans its film."""
    has_stayed = norm(after - before)[:, 0] < _STAYED_PX
    _, inliers = cv2.estimateAffinePartial2D(
        before, after, ransacReprojThreshold=tolerance_px, maxIters=_RANSAC_TRIES, refineIters=0
    )
    agrees = inliers[:, 0] > 0
    is_disputed = np.count_nonzero(has_stayed & ~agrees) >= _FEWEST_STAYED
    if is_disputed and _span(after[has_stayed]) >= _span(after[agrees]):
        return has_stayed
    return agrees


def _is_whole_room(pixels: Array, now: Background) -> bool:
    """Before a plain wall, a screen or a bystander may have all the corners. But those are small, and to one side."""
    surrounds_person = cv2.pointPolygonTest(cv2.convexHull(pixels), now.person.centre().tolist(), measureDist=False) > 0
    return surrounds_person or _span(pixels) > _ROOM_SPAN * now.grey.size


def _span(pixels: Array) -> float:
    """The area of their convex hull."""
    return cv2.contourArea(cv2.convexHull(pixels)) if len(pixels) else 0.0


def _fit_rotation(source: Array, target: Array) -> Array:
    """From rays `source` (rays, 3) to `target`, by iteratively reweighted least squares with Cauchy's weights."""
    rotation = nearest_rotation(target.T @ source)
    for _ in range(_REFITS):
        errors = norm(source @ rotation.T - target)
        weights = 1 / (1 + (errors / (errors.mean() + 1e-9)) ** 2)
        rotation = nearest_rotation(target.T @ (source * weights))
    return rotation
