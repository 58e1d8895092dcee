"""Which layout a file's points are in: by their names, their count and, where two share it, the body's shape."""

from collections.abc import Sequence

import numpy as np

from posewire.files.keypoints.detections import BLAZEPOSE, POINT_COUNTS
from posewire.files.keypoints.names import is_face_point, points_meant
from posewire.tracking.observation import LEAST_CONFIDENCE
from posewire_protocol.arrays import Array, dot, norm
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

_HOLISTIC_COUNTS = (75, 501, 511, 543, 553)  # MediaPipe's body, followed by its hands, its face or both


def _on_both_sides(spans_m: dict[tuple[str, str], float]) -> dict[tuple[str, str], float]:
    return {
        (start.replace("*", side), end.replace("*", side)): length_m
        for (start, end), length_m in spans_m.items()
        for side in ("left", "right")
    }


# Pairs of points that stay about this many metres apart.
_LIMBS_M = _on_both_sides(
    {
        ("*_shoulder", "*_elbow"): 0.29,
        ("*_elbow", "*_wrist"): 0.25,
        ("*_shoulder", "*_hip"): 0.5,
        ("*_hip", "*_knee"): 0.42,
        ("*_knee", "*_ankle"): 0.41,
    }
)
_SPANS_M = _LIMBS_M | _on_both_sides(
    {
        ("*_eye", "*_ear"): 0.09,
        ("*_eye", "nose"): 0.05,
        ("*_hip", "pelvis"): 0.11,
        ("*_shoulder", "neck"): 0.18,
        ("*_shoulder", "mid_shoulder"): 0.18,
        ("*_shoulder", "nose"): 0.27,
        ("left_hip", "right_hip"): 0.22,
        ("left_shoulder", "right_shoulder"): 0.35,
        ("nose", "head_top"): 0.16,
        ("pelvis", "spine"): 0.25,
        ("spine", "neck"): 0.25,
        ("neck", "nose"): 0.14,
    }
)
_FRAMES_JUDGED = 300
_FEWEST_SPANS = 5  # that a frame must show to be judged
_ROUNDING_PX = 0.5  # added to each length, so that its logarithm is finite
_SCALE_QUANTILE = 0.6  # the span that sets a frame's scale; above the median, since foreshortening only shortens

# These are natural logarithms of a length over the expected one.
_LONGER_ALLOWED = 0.15
_SHORTER_ALLOWED = 0.6
_MOST_SHORTNESS = 2  # that one limb counts for
_WORST_SHAPE_ERROR = 0.2
_CLEAR_MARGIN = 0.15  # by which the other layout must be worse

_TWIST_NOISE = 0.03  # of the trunk's squared length; side on, hips and shoulders may seem opposed by this much


def arrange(rows: Array, labels: Sequence[str] | None, layout: str | None) -> tuple[Array, list[str]]:
    """Rows (*, points, columns) in a layout's order, and the layouts that this may be. Points left out are NaN."""
    if labels is not None:
        if len(labels) != rows.shape[1]:
            raise InputError(f"{len(labels)} points are named, but each person has {rows.shape[1]}")
        meant = points_meant(tuple(labels))
        row_by_name = {point: row for row, point in enumerate(meant) if isinstance(point, str)}
        row_by_number = {point: row for row, point in enumerate(meant) if isinstance(point, int)}
        if not row_by_name and not row_by_number:
            example = next(iter(labels), "")[:60]
            raise InputError(f"{example!r} is no known point; name the points like left_knee, or number them")
        if sum(not is_face_point(name) for name in row_by_name) >= len(row_by_number):
            return _arrange_named(rows, row_by_name, layout)
        rows = _arrange_numbered(rows, row_by_number, layout)

    if rows.shape[1] in _HOLISTIC_COUNTS:
        rows = rows[:, : len(LAYOUTS[BLAZEPOSE])]
    candidates = [name for name, points in LAYOUTS.items() if len(points) == rows.shape[1] and layout in (None, name)]
    if not candidates:
        wanted = f"{layout} has {len(LAYOUTS[layout])}" if layout else f"layouts have {str(POINT_COUNTS)[1:-1]}"
        raise InputError(f"each person has {rows.shape[1]} points, but {wanted}")
    return rows, candidates


def _has_depth(rows: Array) -> bool:
    return rows.shape[2] > 3


def _arrange_named(rows: Array, row_by_name: dict[str, int], layout: str | None) -> tuple[Array, list[str]]:
    def suitability(candidate: str) -> tuple[int, bool, int]:
        """Most of the body's names; then BlazePose's if there is depth; then the smallest."""
        points = LAYOUTS[candidate]
        return len(body_names & set(points)), _has_depth(rows) and candidate == BLAZEPOSE, -len(points)

    body_names = {name for name in row_by_name if not is_face_point(name)}
    layout = layout or max(LAYOUTS, key=suitability)
    return _picked(rows, [row_by_name.get(name) for name in LAYOUTS[layout]]), [layout]


def _arrange_numbered(rows: Array, row_by_number: dict[int, int], layout: str | None) -> Array:
    """All of a layout's points, counted from 0 or 1, or some of them, counted from 0."""
    numbers = sorted(row_by_number)
    is_unbroken = numbers[0] <= 1 and numbers[-1] - numbers[0] + 1 == len(numbers)
    if is_unbroken and len(numbers) in (*POINT_COUNTS, *_HOLISTIC_COUNTS):
        return rows[:, [row_by_number[number] for number in numbers]]
    count = len(LAYOUTS[layout or BLAZEPOSE])
    is_layout_known = layout is not None or _has_depth(rows) or numbers[-1] == count - 1
    if is_layout_known and numbers[-1] < count:
        return _picked(rows, [row_by_number.get(number) for number in range(count)])
    lacking = sorted(set(range(numbers[0], min(numbers[-1], count))) - set(numbers))
    gap = f", without {lacking[0]}," if lacking else ""
    raise InputError(
        f"{len(numbers)} points numbered from {numbers[0]} to {numbers[-1]}{gap} fit no layout; pass --layout"
    )


def _picked(rows: Array, sources: list[int | None]) -> Array:
    picked = rows[:, [source or 0 for source in sources]]
    picked[:, [source is None for source in sources]] = np.nan
    return picked


def choose(keypoints: Array, candidates: list[str], notes: list[str]) -> str:
    """The one layout in which these keypoints (frames, points, 3) make a body."""
    if len(candidates) == 1:
        return candidates[0]
    frames = keypoints[keypoints[..., 2].any(1)]
    frames = frames[:: 1 + len(frames) // _FRAMES_JUDGED]
    pixels = np.where(frames[..., 2:] >= LEAST_CONFIDENCE, frames[..., :2], np.nan)
    errors = {layout: _shape_error(pixels, layout) for layout in candidates}
    best, rival = sorted(errors, key=errors.__getitem__)[:2]
    is_clear = errors[best] <= _WORST_SHAPE_ERROR and errors[rival] >= errors[best] + _CLEAR_MARGIN
    if not is_clear or _is_twisted(pixels, best):
        raise InputError(
            f"these {keypoints.shape[1]} points may be {' or '.join(candidates)}, and the body's shape does not "
            "tell which; pass --layout"
        )
    notes.append(f"The body's shape shows that the layout is {best}")
    return best


def _shape_error(pixels: Array, layout: str) -> float:
    """How far the lengths in the picture are from a person's, as the mean of log ratios. Infinite if too few show."""
    index_of = {name: index for index, name in enumerate(LAYOUTS[layout])}
    spans_m = {ends: length_m for ends, length_m in _SPANS_M.items() if index_of.keys() >= set(ends)}
    starts, ends = np.array([(index_of[start], index_of[end]) for start, end in spans_m]).T
    lengths_px = norm(pixels[:, starts] - pixels[:, ends])[..., 0] + _ROUNDING_PX
    log_ratios = np.log(lengths_px / list(spans_m.values()))
    log_ratios = log_ratios[np.isfinite(log_ratios).sum(1) >= _FEWEST_SPANS]
    if not len(log_ratios):
        return np.inf
    log_ratios -= np.nanquantile(log_ratios, _SCALE_QUANTILE, axis=1, keepdims=True)
    # Nothing can look too long. From the side every width looks short, but limbs seldom all point at the camera.
    too_long = log_ratios - _LONGER_ALLOWED
    too_short = (-log_ratios - _SHORTER_ALLOWED).clip(0, _MOST_SHORTNESS) * [span in _LIMBS_M for span in spans_m]
    return float(np.nanmean(np.maximum(too_long, too_short)))


def _is_twisted(pixels: Array, layout: str) -> bool:
    """Whether the hips mostly face away from the shoulders, as they do in orders that list the other leg first."""

    def point(name: str) -> Array:
        return pixels[:, LAYOUTS[layout].index(name)]

    across_hips = point("left_hip") - point("right_hip")
    across_shoulders = point("left_shoulder") - point("right_shoulder")
    trunk = (point("left_shoulder") + point("right_shoulder") - point("left_hip") - point("right_hip")) / 2
    return bool(np.nansum(dot(across_hips, across_shoulders)) < -_TWIST_NOISE * np.nansum(dot(trunk, trunk)))
