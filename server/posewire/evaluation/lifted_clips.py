"""The lifter's own bodies for whole clips, before any smoothing or grounding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posewire.tracking.clips import OnProgress, estimate_clips
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations
from posewire.tracking.offline import estimate_both_ways
from posewire_models import lifter
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array


class LiftedClip(NamedTuple):
    """A standard-size body in the lifter's camera frame, frame by frame. Frames with nobody hold the nearest."""

    found: Array  # (frames,)
    joints: Array  # (frames, 22, 3)
    rotations: Array  # (frames, 22, 3, 3), each relative to the camera
    up: Array  # (frames, 3)


def lift_clips(
    clips: Sequence[Observations], model: str, offline: bool = False, on_progress: OnProgress = None
) -> list[LiftedClip | None]:
    """None for a clip in which nobody is seen."""
    estimate = estimate_both_ways if offline else estimate_clips
    estimates = estimate(lifter.shared(model), [clip[clip.found] for clip in clips], None, on_progress)
    if on_progress:
        on_progress(sum(int(np.count_nonzero(~clip.found)) for clip in clips))
    return [_fill_gaps(clip.found, own) for clip, own in zip(clips, estimates, strict=True)]


def _fill_gaps(has_points: Array, estimate: Estimate | None) -> LiftedClip | None:
    if estimate is None or not estimate.is_body.any():
        return None
    found = has_points.copy()
    found[has_points] = estimate.is_body
    nearest = np.interp(np.arange(len(found)), np.flatnonzero(found), np.arange(found.sum())).round().astype(int)
    rows = np.flatnonzero(estimate.is_body)[nearest]
    body = estimate.body[rows]
    joints = skeleton.positions(body.rotations, skeleton.offsets_for(body.proportions)) + body.root[:, None]
    return LiftedClip(found, joints, body.rotations, estimate.up.mean[rows])
