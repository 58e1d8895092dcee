"""Frames' keypoints, checked and put into the one set of points that every layout maps to.

Observations are rows of a structured array. Its axis is time for a clip, and people for a moment in many rooms.
"""

import numpy as np
from numpy.typing import ArrayLike

from posewire_models import inputs
from posewire_models.inputs import POINTS, point_sources
from posewire_protocol.arrays import Array, norm
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

USUAL_FOCAL = 0.8  # of the picture's longer side: about 64 degrees across, as on a phone's main camera
OBSERVATION = np.dtype(
    [
        ("t", float),
        ("headset_t", float),  # about the same moment, on the headset's clock
        ("size", np.float32, 2),  # the picture's width and height
        ("focal_px", np.float32, 1),
        ("found", bool),
        ("up", np.float32, 3),  # measured, in the lifter's camera frame; or zero
        ("points", np.float32, (len(POINTS), 4)),  # these three are the lifter's inputs, as far as one frame tells
        ("context", np.float32, inputs.CONTEXT_SIZE),
        ("devices", np.float32, inputs.DEVICES_SHAPE),
    ],
    align=True,
)

_SOURCES = {layout: point_sources(layout) for layout in LAYOUTS}
LEAST_CONFIDENCE = 0.1  # below this, heat-map detectors are pointing at noise
_FEWEST_POINTS, _FEWEST_LIMB_POINTS = 4, 2
_Y_UP = np.array([1, -1], np.float32)
_FURTHEST_PX = 1e9


def observe(
    t: ArrayLike, size: ArrayLike, layout: str, rows: Array, focal_px: ArrayLike | None = None, up: Array | None = None
) -> Array:
    """From `rows` (N, points, 3 or 4) of x, y, confidence and, from our own detector, depth. NaN is a missing point.

    The other arguments are each row's, or one for all. A focal length of 0 is unknown, and `up` is from `up_from`.
    """
    seen = np.zeros(len(rows), OBSERVATION)
    seen["t"] = seen["headset_t"] = t
    seen["size"], one_size = size, size
    size, context, points = seen["size"][:, None], seen["context"], seen["points"]
    seen["focal_px"] = USUAL_FOCAL * size.max(2)
    if focal_px is not None:
        np.copyto(seen["focal_px"][:, 0], focal_px, where=np.greater(focal_px, 0))
    if up is not None:
        seen["up"] = up
    if rows.shape[2] == 4:
        context[:, inputs.HAS_DEPTH] = 1
    if layout in inputs.LAYOUT_FLAG:
        context[:, inputs.LAYOUT_FLAG[layout]] = 1

    ours, theirs = _SOURCES[layout]
    rows = rows.take(theirs, 1)
    if not np.abs(rows).max(initial=0) + np.abs(seen["t"]).max(initial=0) < _FURTHEST_PX:
        _refuse(~np.isfinite(seen["t"]), "the frame's time must be a finite number of seconds")
        _refuse(np.isinf(rows).sum((1, 2)) > 0, "a keypoint is infinite; give a missing point confidence 0")
        rows = np.where(np.isnan(rows).any(2, keepdims=True), 0, rows.clip(-_FURTHEST_PX, _FURTHEST_PX))
    points[:, ours, : rows.shape[2]] = rows
    pixels, confidence = points[..., :2], points[..., 2]
    centred = pixels - size / 2
    outside = np.abs(centred / size).max(2) - 0.5  # in pictures
    if layout == "blazepose33":  # it places hidden points well, but guesses wildly at those outside the picture
        present = (confidence > 0) & (outside < 0.01)
    else:
        present = (confidence >= LEAST_CONFIDENCE) & (outside < 1)
    if rows.shape[2] == 3 and np.count_nonzero(far := (outside > 0.1) & (confidence >= 0.5)):
        mostly = far.sum(1) > 0.75 * (confidence >= 0.5).sum(1)
        if np.ndim(one_size) == 1 and 2 * mostly.sum() < (confidence >= 0.5).any(1).sum():
            mostly[:] = False  # in one camera's clip, this is only somebody stepping out for a while
        width, height = size[mostly.argmax(), 0]
        _refuse(mostly, f"the keypoints lie outside the {width:g} x {height:g} picture; is that its real size?")

    found = (present.sum(1) >= _FEWEST_POINTS) & (present[:, 5:17].sum(1) >= _FEWEST_LIMB_POINTS)
    shown = present[..., None]
    highest, lowest = pixels.max(1, where=shown, initial=-np.inf), pixels.min(1, where=shown, initial=np.inf)
    if np.count_nonzero(tiny := found & ((highest - lowest).max(1) < 4)):
        normalised = tiny & (np.maximum(highest, -lowest).max(1) <= 2)
        _refuse(normalised, "keypoints must be in pixels, but these look normalised; multiply by the width and height")
        found &= ~tiny
    seen["found"] = found
    pixels[:] = centred * (_Y_UP / seen["focal_px"][:, None])
    np.minimum(confidence, 1, out=confidence)
    points *= shown
    return seen


def in_pixels(seen: Array, points: Array) -> Array:
    """The lifter's `points` for these observations as x, y and confidence (N, 27, 3) in their pictures."""
    pixels = points[..., :3].copy()
    pixels[..., :2] = points[..., :2] * (_Y_UP * seen["focal_px"][:, None]) + seen["size"][:, None] / 2
    return pixels


def _refuse(wrong: Array, cause: str) -> None:
    if np.count_nonzero(wrong):
        raise InputError(f"frame {wrong.argmax()}: {cause}" if len(wrong) > 1 else cause)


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


def up_from(gravity: ArrayLike | None) -> Array:
    """Up in the lifter's camera frame, from gravity in the image's axes; zero without it."""
    if gravity is None:
        return np.zeros(3)
    down = np.asarray(gravity, float)
    if down.shape != (3,) or not 1e-3 < np.abs(down).max() < 1e3:
        raise InputError("gravity must be three numbers pointing down, in the image's axes: x right, y down, z ahead")
    return down * (-1, 1, 1) / norm(down)
