"""What a body is doing in each half second of a clip, so that rare postures can be drawn as often as users make them.

Lengths are a standard-size body's, and heights are above its lowest point.
"""

from enum import IntEnum

import numpy as np

from posewire_models.training.data.clip import RATE, TrainingClip
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.skeleton import pair

STRIDE = RATE // 2  # frames between the moments that are classified

_STILL_WITHIN_M = 0.09  # of the hips, over the half second before and after
_STANDING_HIPS_M = 0.85
_STANDING_TRUNK_M = 0.42  # from the hips up to the shoulders
_GROUNDED_ANKLE_M = 0.16
_SITTING_TRUNK_M = 0.35
_SITTING_THIGH_DROP_M = 0.24  # from the hips down to the knees
_SITTING_FEET_AHEAD_M = 0.24  # nearer than this, it is a squat
_FLOOR_HIPS_M = 0.27
_KNEELING_KNEE_M = 0.13
_LYING_HIPS_M = 0.3
_LYING_SHOULDERS_M = 0.38
_LYING_ANKLE_M = 0.6  # with both feet higher, it is a roll


class Activity(IntEnum):
    MOVING = 0
    STANDING = 1
    SITTING = 2
    ON_FLOOR = 3  # kneeling, crawling or sitting there
    LYING = 4


def classify(clip: TrainingClip) -> Array:
    """The `Activity` at every STRIDE-th frame."""
    _, joints = clip.posed(slice(None, None, STRIDE))
    heights = joints[..., 1] - skeleton.lowest_point(joints)[:, None]
    hips = heights[:, 0]
    knees = heights[:, pair("LowerLeg")]
    ankles = heights[:, pair("Foot")]
    shoulders = heights[:, pair("UpperArm")].mean(1)
    feet_ahead = norm((joints[:, pair("Foot")].mean(1) - joints[:, 0]) * (1, 0, 1))[:, 0]

    frames = np.arange(0, len(clip.root), STRIDE)
    nearby = (frames[:, None] + np.arange(-2, 3) * STRIDE // 2).clip(0, len(clip.root) - 1)
    is_still = norm(clip.root[nearby] - clip.root[frames, None]).max((1, 2)) < _STILL_WITHIN_M

    is_lying = (hips < _LYING_HIPS_M) & (shoulders < _LYING_SHOULDERS_M) & (ankles.min(1) < _LYING_ANKLE_M)
    is_on_floor = (hips < _FLOOR_HIPS_M) | (knees.min(1) < _KNEELING_KNEE_M)
    has_seated_legs = (hips - knees.min(1) < _SITTING_THIGH_DROP_M) & (feet_ahead > _SITTING_FEET_AHEAD_M)
    is_sitting = is_still & has_seated_legs & (shoulders - hips > _SITTING_TRUNK_M)
    has_standing_legs = (hips > _STANDING_HIPS_M) & (ankles.max(1) < _GROUNDED_ANKLE_M)
    is_standing = is_still & has_standing_legs & (shoulders - hips > _STANDING_TRUNK_M)
    return np.select(
        [is_lying, is_on_floor, is_sitting, is_standing],
        [Activity.LYING, Activity.ON_FLOOR, Activity.SITTING, Activity.STANDING],
        Activity.MOVING,
    )
