"""Which layout a file's points are in: by their names, their count and, where two share it, the body's shape."""

from collections.abc import Sequence

import numpy as np

from posewire.files.keypoints.detections import BLAZEPOSE, POINT_COUNTS
from posewire.files.keypoints.names import point_meant
from posewire.tracking.observation import LEAST_CONFIDENCE
from posewire_protocol.arrays import Array, dot, norm
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

_HOLISTIC_COUNTS = (75, 501, 511, 543, 553)  # MediaPipe's body, followed by its hands, its face or both

# Pairs of points that stay about this many metres apart.
_SIDED = {("shoulder", "elbow"): 0.29, ("elbow", "wrist"): 0.25, ("shoulder", "hip"): 0.5, ("hip", "knee"): 0.42}
_SIDED |= {("knee", "ankle"): 0.41}
_LIMBS = {(f"{side}_{a}", f"{side}_{b}"): metres for (a, b), metres in _SIDED.items() for side in ("left", "right")}
_TO_MIDDLE = {("eye", "nose"): 0.05, ("hip", "pelvis"): 0.11, ("shoulder", "neck"): 0.18}
_TO_MIDDLE |= {("shoulder", "mid_shoulder"): 0.18, ("shoulder", "nose"): 0.27}
_SPANS = _LIMBS | {("left_eye", "left_ear"): 0.09, ("right_eye", "right_ear"): 0.09}
_SPANS |= {(f"{side}_{a}", b): metres for (a, b), metres in _TO_MIDDLE.items() for side in ("left", "right")}
_SPANS |= {("left_hip", "right_hip"): 0.22, ("left_shoulder", "right_shoulder"): 0.35, ("nose", "head_top"): 0.16}
_SPANS |= {("pelvis", "spine"): 0.25, ("spine", "neck"): 0.25, ("neck", "nose"): 0.14}
_FEWEST_SPANS, _FRAMES_JUDGED = 5, 300
_WORST_FIT, _CLEAR_MARGIN = 0.2, 0.15


def arrange(rows: Array, labels: Sequence[str] | None, layout: str | None) -> tuple[Array, list[str]]:
    """Rows (*, points, columns) in a layout's order, and the layouts that this may be. Points left out are NaN."""
    if labels is not None and len(labels) != rows.shape[1]:
        raise InputError(f"{len(labels)} points are named, but each person has {rows.shape[1]}")
    meant = [point_meant(label) for label in labels or ()]
    named = {point: index for index, point in enumerate(meant) if isinstance(point, str)}
    numbered = {point: index for index, point in enumerate(meant) if isinstance(point, int)}
    has_depth = rows.shape[2] > 3
    if named and len(named) >= len(numbered):
        layout = layout or max(LAYOUTS, key=lambda name: _name_fit(name, set(named), has_depth))
        return _picked(rows, [named.get(name) for name in LAYOUTS[layout]]), [layout]
    if numbered:
        low, high = min(numbered), max(numbered)
        count = len(LAYOUTS[layout or BLAZEPOSE])
        if low <= 1 and high - low + 1 == len(numbered) and len(numbered) in (*POINT_COUNTS, *_HOLISTIC_COUNTS):
            rows = rows[:, [numbered[number] for number in sorted(numbered)]]
        elif high < count and (layout or has_depth or high == count - 1):  # some of a layout's points, counted from 0
            rows = _picked(rows, [numbered.get(number) for number in range(count)])
        else:
            raise InputError(f"{len(numbered)} points numbered from {low} to {high} fit no layout; pass --layout")
    if rows.shape[1] in _HOLISTIC_COUNTS:
        rows = rows[:, : len(LAYOUTS[BLAZEPOSE])]
    candidates = [name for name, points in LAYOUTS.items() if len(points) == rows.shape[1] and layout in (None, name)]
    if not candidates:
        wanted = f"{layout} has {len(LAYOUTS[layout])}" if layout else f"layouts have {str(POINT_COUNTS)[1:-1]}"
        raise InputError(f"each person has {rows.shape[1]} points, but {wanted}")
    return rows, candidates


def _name_fit(layout: str, names: set[str], has_depth: bool) -> tuple[int, bool, int]:
    """Larger for the layout with most of the names; then for BlazePose's if there is depth; then for the smallest."""
    return len(names & set(LAYOUTS[layout])), has_depth and layout == BLAZEPOSE, -len(LAYOUTS[layout])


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
    frames = np.where(frames[..., 2:] >= LEAST_CONFIDENCE, frames[..., :2], np.nan)
    (misfit, best), (rival_misfit, _) = sorted((_misfit(frames, layout), layout) for layout in candidates)[:2]
    if misfit > _WORST_FIT or rival_misfit < misfit + _CLEAR_MARGIN or _is_twisted(frames, best):
        raise InputError(
            f"these {keypoints.shape[1]} points may be {' or '.join(candidates)}, and the body's shape does not "
            "tell which; pass --layout"
        )
    notes.append(f"The body's shape shows that the layout is {best}")
    return best


def _misfit(frames: Array, layout: str) -> float:
    """How far the lengths in the picture are from a person's, as the mean of log ratios. Infinite if too few show."""
    at = {name: index for index, name in enumerate(LAYOUTS[layout])}
    spans = {ends: metres for ends, metres in _SPANS.items() if at.keys() >= set(ends)}
    starts, ends = np.array([(at[a], at[b]) for a, b in spans]).T
    ratios = np.log((norm(frames[:, starts] - frames[:, ends])[..., 0] + 0.5) / list(spans.values()))
    ratios = ratios[np.isfinite(ratios).sum(1) >= _FEWEST_SPANS]
    if not len(ratios):
        return np.inf
    ratios -= np.nanquantile(ratios, 0.6, axis=1, keepdims=True)
    # Nothing can look too long. From the side every width looks short, but limbs seldom all point at the camera.
    too_short = (-ratios - 0.6).clip(0, 2) * [ends in _LIMBS for ends in spans]
    return float(np.nanmean(np.maximum(ratios - 0.15, too_short)))


def _is_twisted(frames: Array, layout: str) -> bool:
    """Whether the hips mostly face away from the shoulders, as they do in orders that list the other leg first."""
    left, right = (
        frames[:, [LAYOUTS[layout].index(f"{side}_{part}") for part in ("hip", "shoulder")]]
        for side in ("left", "right")
    )
    trunk = np.diff(left + right, axis=1)[:, 0] / 2
    return bool(np.nansum(dot(*(left - right).swapaxes(0, 1))) < -0.03 * np.nansum(dot(trunk, trunk)))
