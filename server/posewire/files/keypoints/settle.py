"""From what a file lists to one person's clip: what the columns mean, the picture's size, the layout, who and when."""

import numpy as np

from posewire.files.clip import KeypointClip
from posewire.files.keypoints import ordering, people, timing
from posewire.files.keypoints.detections import BLAZEPOSE, IS_3D, Detections
from posewire.files.keypoints.facts import Facts
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_COMMON_SIZES = ((320, 240), (640, 360), (640, 480), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160))
_HIGHEST_CONFIDENCE = 6  # AlphaPose's


def settle(found: Detections, given: Facts) -> KeypointClip:
    facts, rows, notes = given.over(found.facts), found.rows, list[str]()
    if rows.ndim != 3 or not 2 <= rows.shape[2] <= 5:
        raise InputError(f"each keypoint must be x, y and perhaps confidence, but a person's shape is {rows.shape[1:]}")
    if (np.abs(rows) > 1e9).any():
        raise InputError("a keypoint is infinite or huge; give a missing point confidence 0")
    rows, candidates = ordering.arrange(rows, found.labels, facts.layout)
    rows = _with_confidence(rows, candidates == [BLAZEPOSE])
    seen = rows[rows[..., 2] > 0]
    if not len(seen):
        raise InputError("nobody was found: every keypoint is missing")
    if (seen[:, :2] < 0).mean(0).max() > 0.4 and (seen[:, :2] < 0).mean() > 0.25:
        raise InputError(
            "these keypoints lie around zero, as 3D ones do; tracking needs 2D ones, measured from the picture's corner"
        )
    if np.median(np.abs(seen[:, :2])) <= 2:
        if facts.size is None:
            raise InputError("these keypoints are fractions of the picture, whose size is not given; pass --size WxH")
        rows[..., :2] *= facts.size
    size = facts.size or _likely_size(seen, notes)
    frame_of_entry, times = timing.place(found.numbers, None if given.fps else found.times, facts.fps, notes)
    keypoints = people.follow(rows, frame_of_entry[found.entry], times, notes)
    layout = ordering.choose(keypoints, candidates, notes)
    return KeypointClip(keypoints, times, layout, size, facts.focal_px, notes=tuple(notes))


def _with_confidence(rows: Array, is_blazepose: bool) -> Array:
    """Rows of x, y and confidence, all zero where missing. BlazePose's depth is dropped; any other is refused."""
    placed = ~np.isnan(rows[..., :2]).any(-1) & rows[..., :2].any(-1) & (rows[..., :2] != -1).any(-1)
    extra = np.nan_to_num(rows[..., 2:][placed])
    has_depth = extra.shape[1] > 1 or (extra < -0.01 if is_blazepose else extra < -0.2).any()
    has_depth = has_depth or (extra > _HIGHEST_CONFIDENCE).any()
    if has_depth and extra[:, 0].any() and not is_blazepose:
        raise InputError(IS_3D if extra.shape[1] > 1 else f"the third number is no confidence, so {IS_3D}")
    scores = extra[:, int(has_depth) :][:, :1]
    confidence = np.zeros(placed.shape)
    confidence[placed] = scores[:, 0].clip(0, 1) if scores.any() else 1  # MediaPipe for the web may give all zeros
    return np.where(confidence[..., None] > 0, np.dstack([rows[..., :2], confidence]), 0)


def _likely_size(seen: Array, notes: list[str]) -> tuple[int, int]:
    """The smallest common picture that holds the points, and of its two ways up, the one that centres them better."""
    reach, middle = np.quantile(seen[:, :2], 0.99, axis=0), np.median(seen[:, :2], axis=0)
    for width, height in _COMMON_SIZES:
        if fits := [size for size in ((width, height), (height, width)) if (reach <= 1.02 * np.array(size)).all()]:
            width, height = min(fits, key=lambda size: abs(middle[0] / size[0] - 0.5))
            notes.append(f"The picture's size is not given, so {width}x{height} is assumed; set it with --size")
            return width, height
    raise InputError("the picture's size is not given, and is larger than 4K; pass --size WxH")
