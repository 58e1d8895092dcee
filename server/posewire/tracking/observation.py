"""Keypoints, checked and put into the one set of points that every layout maps to."""

import itertools
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from posewire_models.inputs import POINTS, point_sources, sided
from posewire_protocol.arrays import Array, norm
from posewire_protocol.batch import Batch
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS, WITH_HIDDEN_POINTS

USUAL_FOCAL = 0.8  # of the picture's longer side: about 64 degrees across, as on a phone's main camera
LEAST_CONFIDENCE = 0.1  # below this, heat-map detectors are pointing at noise
SURE_CONFIDENCE = 0.5
LAYOUT_NAMES = tuple(LAYOUTS)
CAMERA_NUMBERS = itertools.count(1)  # the next is one that no camera has had; 0 is a `Tracker`'s own

_IS_LIMB_POINT = np.isin(np.arange(len(POINTS)), sided("shoulder", "elbow", "wrist", "hip", "knee", "ankle"))
_COUNTED = np.column_stack([np.ones(len(POINTS)), _IS_LIMB_POINT])  # all the points, and those of the limbs
_FEWEST = np.array([4, 2])  # of each that make a person, which a face alone does not
_SMALLEST_BODY_PX = 4
_LARGEST_NORMALISED = 2  # coordinates from 0 to 1, or from -1 to 1, with a margin
_FURTHEST_PX = 1e9  # keeps float32 arithmetic finite
_LEAST_AHEAD = 0.05  # of a rotated ray, which keeps one at right angles to the view finite

# Distances beyond the picture's edge, in picture widths or heights.
_GUESSED_BEYOND = 0.01  # a detector that places hidden points is guessing wildly from here on
_IGNORED_BEYOND = 1.0
_SUSPECT_BEYOND = 0.1
_SUSPECT_FRACTION = 0.75  # of a frame's sure points: with more of them outside, the size must be wrong

_ROWS_OF_POINTS = {layout: point_sources(layout) for layout in LAYOUTS}
_Y_UP = np.array([1, -1], np.float32)


class Source(IntEnum):
    """Where an observation's points came from."""

    NO_FRAME = 0  # there are none: it is only a moment at which to follow a headset
    KEYPOINTS = 1  # the caller's own
    PICTURE = 2  # our detector's


@dataclass
class Observations(Batch):
    """Each row is one camera's points of one person at one time.

    The rows are a clip's frames, or the newest frames of many people.
    """

    t: Array  # seconds on the camera's clock
    headset_t: Array  # about the same moment, on the headset's clock
    camera: Array  # a number that tells one camera from another
    person: Array  # a number that tells apart the people whom that camera sees
    layout: Array  # the index in LAYOUT_NAMES of the layout that the points came in
    source: Array  # a `Source`
    size: Array  # (2,) the picture's width and height
    focal_px: Array
    has_up: Array  # whether a sensor measured `up`
    up: Array  # (3,) in the camera's frame
    is_stabilised: (
        Array  # whether the camera has turned, and `up` and `points` have been turned back: see `stabilisation`
    )
    steady_from_camera: Array  # (3, 3) the rotation that did so
    found: Array  # whether the points are enough to be a person
    points: Array  # (27, 4) as in `posewire_models.inputs`

    @classmethod
    def without_frames(cls, t: Array) -> Self:
        """Moments at which no camera saw anything."""
        count = len(t)
        return cls(
            t=t,
            headset_t=t.copy(),
            camera=np.zeros(count, int),
            person=np.zeros(count, int),
            layout=np.zeros(count, int),
            source=np.zeros(count, int),
            size=np.zeros((count, 2), np.float32),
            focal_px=np.zeros(count, np.float32),
            has_up=np.zeros(count, bool),
            up=np.zeros((count, 3), np.float32),
            is_stabilised=np.zeros(count, bool),
            steady_from_camera=np.zeros((count, 3, 3), np.float32),
            found=np.zeros(count, bool),
            points=np.zeros((count, len(POINTS), 4), np.float32),
        )

    def set_up(self, row: int, up: Array | None) -> None:
        """Give a row the result of `up_from`."""
        if up is not None:
            self.has_up[row] = True
            self.up[row] = up

    def stabilise(self, row: int, steady_from_camera: Array) -> None:
        """Give a row's `points` and `up` as a camera that had kept still would have seen them."""
        self.is_stabilised[row] = True
        self.steady_from_camera[row] = steady_from_camera
        self.up[row] = steady_from_camera @ self.up[row]
        self.points[row, :, :2] = _rotated(self.points[row], steady_from_camera)

    def in_pixels(self, points: Array) -> Array:
        """The lifter's `points` for these rows, as x, y and confidence (27, 3) in their pictures."""
        pixels = points[..., :3].copy()
        if np.count_nonzero(self.is_stabilised):
            pixels[self.is_stabilised, :, :2] = _rotated(
                points[self.is_stabilised], self.steady_from_camera[self.is_stabilised].mT
            )
        pixels[..., :2] = pixels[..., :2] * (_Y_UP * self.focal_px[:, None, None]) + self.size[:, None] / 2
        return pixels


def _rotated(points: Array, rotations: Array) -> Array:
    """The x and y of `points` (*, 27, 4) once their rays are rotated by (*, 3, 3). Missing points stay at 0."""
    rays = points[..., :2] @ rotations.mT[..., :2, :] - rotations.mT[..., 2:, :]
    ahead = np.maximum(-rays[..., 2:], _LEAST_AHEAD)
    return rays[..., :2] * ((points[..., 2:3] > 0) / ahead)


def observe(
    t: ArrayLike,
    size: ArrayLike,
    layout: str,
    keypoints: Array,
    focal_px: ArrayLike | None = None,
    source: Source = Source.KEYPOINTS,
) -> Observations:
    """From `keypoints` (frames, points, 3 or 4): x, y, confidence and perhaps depth. NaN is a missing point.

    `t`, `size` and `focal_px` are each frame's, or one for all. Rows are of camera 0 and person 0 until they are set.
    """
    times = np.empty(len(keypoints))
    times[:] = t
    observations = Observations.without_frames(times)
    observations.layout.fill(LAYOUT_NAMES.index(layout))
    observations.source.fill(source.value)
    observations.size[:] = size
    observations.focal_px[:] = USUAL_FOCAL * observations.size.max(1) if focal_px is None else focal_px

    ours, theirs = _ROWS_OF_POINTS[layout]
    points = observations.points
    points[:, ours, : keypoints.shape[2]] = _finite(keypoints.take(theirs, 1), times)
    pixels = points[..., :2]
    confidence = points[..., 2]
    sizes = observations.size[:, None]
    from_centre = pixels - sizes / 2
    in_pictures = np.abs(from_centre / sizes)
    beyond_edge = np.maximum(in_pictures[..., 0], in_pictures[..., 1]) - 0.5
    if layout in WITH_HIDDEN_POINTS:
        present = (confidence > 0) & (beyond_edge < _GUESSED_BEYOND)
    else:
        present = (confidence >= LEAST_CONFIDENCE) & (beyond_edge < _IGNORED_BEYOND)
    if source == Source.KEYPOINTS:
        _check_size(size, beyond_edge, confidence >= SURE_CONFIDENCE)

    observations.found = _is_person(pixels, present)
    pixels[:] = from_centre * (_Y_UP / observations.focal_px[:, None, None])
    np.minimum(confidence, 1, out=confidence)
    points *= present[..., None]
    return observations


def _finite(keypoints: Array, times: Array) -> Array:
    """The same with NaN points made missing. Infinities are refused."""
    if np.abs(keypoints).max(initial=0) + np.abs(times).max(initial=0) < _FURTHEST_PX:
        return keypoints
    _refuse(~np.isfinite(times), "the frame's time must be a finite number of seconds")
    _refuse(np.isinf(keypoints).sum((1, 2)) > 0, "a keypoint is infinite; give a missing point confidence 0")
    return np.where(np.isnan(keypoints).any(2, keepdims=True), 0, keypoints.clip(-_FURTHEST_PX, _FURTHEST_PX))


def _check_size(size: ArrayLike, beyond_edge: Array, is_sure: Array) -> None:
    """Refuse frames whose points cannot have come from a picture of that size."""
    is_outside = (beyond_edge > _SUSPECT_BEYOND) & is_sure
    if not np.count_nonzero(is_outside):
        return
    is_suspect = is_outside.sum(1) > _SUSPECT_FRACTION * is_sure.sum(1)
    is_one_clip = np.ndim(size) == 1
    if is_one_clip and 2 * is_suspect.sum() < is_sure.any(1).sum():
        return  # this is only somebody stepping out for a while
    width, height = np.broadcast_to(size, (len(is_suspect), 2))[is_suspect.argmax()]
    _refuse(is_suspect, f"the keypoints lie outside the {width:g} x {height:g} picture; is that its real size?")


def _is_person(pixels: Array, present: Array) -> Array:
    """Whether each frame has enough points, spread widely enough."""
    has_enough = present @ _COUNTED >= _FEWEST
    found = has_enough[:, 0] & has_enough[:, 1]
    shown = np.where(present[:, None], pixels.mT, np.nan)  # (2, 27), with NaN for what `fmax` and `fmin` should skip
    highest = np.fmax.reduce(shown, 2)
    lowest = np.fmin.reduce(shown, 2)
    is_tiny = found & ((highest - lowest).max(1) < _SMALLEST_BODY_PX)
    if np.count_nonzero(is_tiny):
        is_normalised = is_tiny & (np.maximum(highest, -lowest).max(1) <= _LARGEST_NORMALISED)
        _refuse(
            is_normalised, "keypoints must be in pixels, but these look normalised; multiply by the width and height"
        )
        found &= ~is_tiny
    return found


def _refuse(is_wrong: Array, cause: str) -> None:
    if np.count_nonzero(is_wrong):
        raise InputError(f"frame {is_wrong.argmax()}: {cause}" if len(is_wrong) > 1 else cause)


def checked_rows(points: ArrayLike, layout: str) -> Array:
    """A caller's keypoints for one frame as (points, 3)."""
    try:
        rows = np.asarray(points, float)
    except (TypeError, ValueError):
        raise InputError("keypoints must be equal rows of numbers: x, y and confidence") from None
    count = len(LAYOUTS[layout])
    if not rows.size:
        return np.zeros((count, 3))
    if rows.shape not in ((count, 2), (count, 3)):
        raise InputError(f"{layout} has {count} rows of x, y and confidence, but the keypoints' shape is {rows.shape}")
    if rows.shape[1] == 2:
        return np.column_stack([rows, rows.any(1)])  # without confidences, files write a missing point as (0, 0)
    return rows


def up_from(gravity: ArrayLike | None) -> Array | None:
    """Up in the camera's frame, from gravity of any usual unit in the image's axes."""
    if gravity is None:
        return None
    down = np.asarray(gravity, float)
    if down.shape != (3,) or not 1e-3 < np.abs(down).max() < 1e3:
        raise InputError("gravity must be three numbers pointing down, in the image's axes: x right, y down, z ahead")
    return down * (-1, 1, 1) / norm(down)
