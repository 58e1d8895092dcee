"""The parts of a picture that show how its camera has moved: corners outside the person.

They are chosen by Shi and Tomasi's method, and followed by Lucas-Kanade optical flow. Both work on a small grey copy,
and all pixels here are that copy's, so the size at which a picture arrives does not matter.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from posewire_protocol.arrays import Array, unit

SIDE_PX = 320  # the small copy's longer side
FEWEST_CORNERS = 6  # that say anything of the camera

_SHADING_PX = (63, 63)  # brightness is taken relative to its mean over this much
_MID_GREY = 128
_BORDER_PX = 6
_BODY_MARGIN = 0.3  # of the spread of the body's points, which makes about 17 cm: for hair, clothes and limbs' width
_FURTHEST_PX = 4 * SIDE_PX  # a detector may guess at points far outside the picture

_MOST_CORNERS = 80
_CORNER_SPACING_PX = 16  # so that one busy thing, such as a television, cannot have most of them
_WEAKEST_CORNER = 0.0003  # of the strongest

_WINDOW_PX = (13, 13)
_PYRAMID_LEVELS = 3
_MOST_DIFFERENCE = 0.55  # between a corner's window in two pictures, as a fraction of its texture
_STOP_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)  # iterations, and a step in pixels

_PROBES_PX = np.array([(0, 0), (-1.5, 0), (1.5, 0), (0, -1.5), (0, 1.5)])  # from each corner
_MOST_PROBED_CORNERS = 40
_CLEAR_CONTRAST = 20  # between a corner's lightest and darkest probes. With less, it looks the same after a move
_GREEN = 1  # the channel that is nearest to brightness
_NOISE = 4  # in grey levels, by which a probe may change while nothing moves
_CONTRAST_TOLERANCE = 0.12  # and this much of its corner's contrast
_FEWEST_UNCHANGED = 0.4  # of the corners. People and screens may change the rest


class PersonInPicture(NamedTuple):
    """Where a detector found the person."""

    keypoints: Array  # (points, 3 or 4)
    side_px: int  # the longer side of the picture that they are in

    def pixels(self) -> Array:
        return (self.keypoints[:, :2] * (SIDE_PX / self.side_px)).clip(-_FURTHEST_PX, _FURTHEST_PX)

    def is_present(self) -> Array:
        return (self.keypoints[:, 2] > 0) & np.isfinite(self.keypoints).all(1)

    def centre(self) -> Array:
        return self.pixels()[self.is_present()].mean(0)


class Background:
    """A small grey copy of a BGR `image`, and its lens. `focal` is in the picture's longer sides."""

    def __init__(self, image: Array, person: PersonInPicture, focal: float) -> None:
        self.grey = _without_shading(_small_grey(image))
        self.person = person
        self._mask = _mask_without(person.pixels()[person.is_present()], self.grey)

        focal_px = focal * SIDE_PX
        middle_y, middle_x = (np.array(self.grey.shape) - 1) / 2
        self._pixel_from_ray = np.array([(focal_px, 0, -middle_x), (0, -focal_px, -middle_y), (0, 0, -1)])
        self._ray_from_pixel = np.linalg.inv(self._pixel_from_ray)
        self.half_diagonal_rad = float(np.arctan2(np.hypot(middle_x, middle_y), focal_px))

    @cached_property
    def _texture(self) -> Array:
        """The standard deviation of the grey levels in the window about each pixel."""
        mean = cv2.boxFilter(self.grey, cv2.CV_32F, _WINDOW_PX)
        return np.sqrt(np.abs(cv2.sqrBoxFilter(self.grey, cv2.CV_32F, _WINDOW_PX) - mean * mean))

    def find_corners(self) -> Array:
        """(corners, 2), the strongest first."""
        corners = cv2.goodFeaturesToTrack(
            self.grey, _MOST_CORNERS, _WEAKEST_CORNER, _CORNER_SPACING_PX, mask=self._mask
        )
        return np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)

    def follow(self, earlier: "Background", corners: Array, guess: Array) -> tuple[Array, Array]:
        """Where an earlier picture's corners are in this one, and whether each was found, and clear of the person.

        The earlier picture is first warped by a `guess` at the rotation between them, so that corners look the same.
        """
        warped = cv2.warpPerspective(
            earlier.grey, self._homography(guess), self.grey.shape[::-1], borderValue=_MID_GREY
        )
        expected = self.rotated(corners, guess)
        pixels, is_found, difference = cv2.calcOpticalFlowPyrLK(
            warped,
            self.grey,
            expected,
            expected.copy(),
            winSize=_WINDOW_PX,
            maxLevel=_PYRAMID_LEVELS,
            criteria=_STOP_CRITERIA,
        )
        is_alike = difference[:, 0] < _MOST_DIFFERENCE * earlier._texture[_index(corners, earlier.grey)]
        return pixels, (is_found[:, 0] > 0) & is_alike & (self._mask[_index(pixels, self._mask)] > 0)

    def rays(self, pixels: Array) -> Array:
        """Unit vectors in the camera's frame."""
        return unit(pixels @ self._ray_from_pixel[:, :2].T + self._ray_from_pixel[:, 2])

    def rotated(self, pixels: Array, rotation: Array) -> Array:
        """Where pixels go when their rays are rotated."""
        return cv2.perspectiveTransform(pixels[None], self._homography(rotation))[0]

    def _homography(self, rotation: Array) -> Array:
        return self._pixel_from_ray @ rotation @ self._ray_from_pixel


class Probes:
    """A few of the full picture's pixels about its corners. Reading them again is all that a still camera costs."""

    def __init__(self, image: Array, corners: Array) -> None:
        self._shape = image.shape
        pixels = (corners + _PROBES_PX[:, None] + 0.5) * (max(image.shape[:2]) / SIDE_PX) - 0.5  # (probes, corners, 2)
        contrast = np.ptp(image[*_index(pixels, image), _GREEN], axis=0)
        count = np.clip(np.count_nonzero(contrast >= _CLEAR_CONTRAST), FEWEST_CORNERS, _MOST_PROBED_CORNERS)
        clearest = contrast.argsort()[-count:]
        self._index = (*_index(pixels[:, clearest], image), _GREEN)
        self._levels = image[self._index]
        self._tolerance = len(_PROBES_PX) * (_NOISE + _CONTRAST_TOLERANCE * contrast[clearest])

    def are_unchanged(self, image: Array) -> bool:
        if image.shape != self._shape:
            return False
        change = cv2.absdiff(image[self._index], self._levels).sum(0)
        return bool(np.count_nonzero(change <= self._tolerance) >= _FEWEST_UNCHANGED * len(change))


def _index(pixels: Array, image: Array) -> tuple[Array, Array]:
    """The rows and the columns in `image` that are nearest to `pixels` (*, 2)."""
    height, width = image.shape[:2]
    nearest = pixels.round().clip(0, (width - 1, height - 1)).astype(int)
    return nearest[..., 1], nearest[..., 0]


def _small_grey(image: Array) -> Array:
    """It is sampled at twice the size and then averaged, since averaging all of a large picture is slow."""
    scale = SIDE_PX / max(image.shape[:2])
    size = [max(1, round(side * scale)) for side in (image.shape[1], image.shape[0])]
    doubled = cv2.resize(image, [2 * side for side in size], interpolation=cv2.INTER_LINEAR)
    return cv2.resize(cv2.cvtColor(doubled, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)


def _without_shading(grey: Array) -> Array:
    """A high-pass filter. Optical flow would take a change of exposure, or a soft shadow, for movement."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, _SHADING_PX), -1, _MID_GREY)


def _mask_without(body: Array, grey: Array) -> Array:
    mask = np.zeros_like(grey)
    mask[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX] = 1
    margin_px = _BODY_MARGIN * np.sqrt(body.var(0).sum())
    outline = cv2.convexHull(body.astype(np.int32))
    cv2.fillConvexPoly(mask, outline, 0)
    cv2.polylines(mask, [outline], isClosed=True, color=0, thickness=1 + round(2 * margin_px))
    return mask
