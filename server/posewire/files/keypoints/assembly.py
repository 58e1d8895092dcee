"""From what a file lists to one person's clip: what the columns mean, the picture's size, the layout, who and when."""

import numpy as np

from posewire.files.clip import KeypointClip
from posewire.files.keypoints import ordering, people, timing
from posewire.files.keypoints.detections import BLAZEPOSE, IS_3D, MAX_COLUMNS, MAX_COORDINATE, Detections
from posewire.files.keypoints.metadata import ClipMetadata
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_COMMON_SIZES = ((320, 240), (640, 360), (640, 480), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160))
_HELD_QUANTILE = 0.99  # of the points that a likely picture holds; the rest may be blunders
_OVERHANG = 1.02  # detectors put points a little outside the picture
_LARGEST_FRACTION = 2  # a median coordinate up to this is a fraction of the picture, not a pixel

# A third number outside these bounds is a depth.
_HIGHEST_CONFIDENCE = 6  # AlphaPose's
_LOWEST_CONFIDENCE = -0.2  # heat maps dip a little below zero
_LOWEST_VISIBILITY = -0.01  # BlazePose's is a probability

# 3D points lie around zero: at least these fractions of one axis, and of both, are negative.
_NEGATIVE_ON_ONE_AXIS = 0.4
_NEGATIVE_ON_BOTH = 0.25


def assemble_clip(detections: Detections, given: ClipMetadata) -> KeypointClip:
    """`given` is what the user says, which overrides the file."""
    metadata = given.overriding(detections.metadata)
    notes = list(detections.notes)
    _check_rows(detections.rows)
    rows, layouts = ordering.arrange(detections.rows, detections.labels, metadata.layout)
    rows = _with_confidence(rows, is_blazepose=layouts == [BLAZEPOSE])
    rows = _in_pixels(rows, metadata.size)
    size = metadata.size or _likely_size(_present_xy(rows), notes)
    stamps = None if given.fps else detections.stamps
    frame_of_entry, times = timing.frame_times(detections.frame_numbers, stamps, metadata.fps, notes)
    keypoints = people.follow(rows, frame_of_entry[detections.entry], times, notes)
    layout = ordering.choose(keypoints, layouts, notes)
    return KeypointClip(keypoints, times, layout, size, metadata.focal_px, notes=tuple(notes))


def _check_rows(rows: Array) -> None:
    if rows.ndim != 3 or not 2 <= rows.shape[2] <= MAX_COLUMNS:
        raise InputError(f"each keypoint must be x, y and perhaps confidence, but a person's shape is {rows.shape[1:]}")
    if (np.abs(rows) > MAX_COORDINATE).any():
        raise InputError("a keypoint is infinite or huge; give a missing point confidence 0")


def _with_confidence(rows: Array, is_blazepose: bool) -> Array:
    """Rows of x, y and confidence, all zero where missing. BlazePose's depth is dropped; any other is refused."""
    xy = rows[..., :2]
    present = ~np.isnan(xy).any(-1) & (xy != 0).any(-1) & (xy != -1).any(-1)
    extra = np.nan_to_num(rows[..., 2:][present])  # (present points, the columns after x and y)
    lowest = _LOWEST_VISIBILITY if is_blazepose else _LOWEST_CONFIDENCE
    has_depth = extra.shape[1] > 1 or bool(((extra < lowest) | (extra > _HIGHEST_CONFIDENCE)).any())
    if has_depth and extra[:, 0].any() and not is_blazepose:
        raise InputError(IS_3D if extra.shape[1] > 1 else f"the third number is no confidence, so {IS_3D}")

    scores = extra[:, 1:2] if has_depth else extra[:, :1]
    confidence = np.zeros(present.shape)
    confidence[present] = scores[:, 0].clip(0, 1) if scores.any() else 1  # MediaPipe for the web may give all zeros
    return np.where(confidence[..., None] > 0, np.dstack([xy, confidence]), 0)


def _present_xy(rows: Array) -> Array:
    return rows[rows[..., 2] > 0][:, :2]


def _in_pixels(rows: Array, size: tuple[int, int] | None) -> Array:
    xy = _present_xy(rows)
    if not len(xy):
        raise InputError("nobody was found: every keypoint is missing")
    if (xy < 0).mean(0).max() > _NEGATIVE_ON_ONE_AXIS and (xy < 0).mean() > _NEGATIVE_ON_BOTH:
        raise InputError(
            "these keypoints lie around zero, as 3D ones do; tracking needs 2D ones, measured from the picture's corner"
        )
    if np.median(np.abs(xy)) > _LARGEST_FRACTION:
        return rows
    if size is None:
        raise InputError("these keypoints are fractions of the picture, whose size is not given; pass --size WxH")
    return rows * (*size, 1)


def _likely_size(pixels: Array, notes: list[str]) -> tuple[int, int]:
    """The smallest common picture that holds the points, and of its two ways up, the one that centres them better."""
    reach = np.quantile(pixels, _HELD_QUANTILE, axis=0)
    middle_x = np.median(pixels[:, 0])
    for landscape in _COMMON_SIZES:
        if fitting := [size for size in (landscape, landscape[::-1]) if (reach <= _OVERHANG * np.array(size)).all()]:
            width, height = min(fitting, key=lambda size: abs(middle_x / size[0] - 0.5))
            notes.append(f"The picture's size is not given, so {width}x{height} is assumed; set it with --size")
            return width, height
    raise InputError("the picture's size is not given, and is larger than 4K; pass --size WxH")
