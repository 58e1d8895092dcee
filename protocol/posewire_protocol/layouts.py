"""The orders in which 2D pose estimators list their keypoints. Left and right are the person's own."""

import re
from functools import lru_cache

from posewire_protocol.errors import InputError
from posewire_protocol.mirroring import mirror_indices


def _both(*parts: str) -> tuple[str, ...]:
    """Left then right of each part in turn."""
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


def _side(side: str, *parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts)


def _hand(side: str) -> tuple[str, ...]:
    """COCO-WholeBody's 21 points of a hand. A finger's first point, its knuckle, takes the finger's plain name."""
    fingers = ("thumb", "index", "middle", "ring", "pinky")
    return _side(side, "hand_root", *(finger + end for finger in fingers for end in ("", "_2", "_3", "_tip")))


_ARM = ("shoulder", "elbow", "wrist")
_LEG = ("hip", "knee", "ankle")
_FOOT = ("big_toe", "small_toe", "heel")
_COCO = ("nose", *_both("eye", "ear", *_ARM, *_LEG))
_FEET = (*_side("left", *_FOOT), *_side("right", *_FOOT))
_OPENPOSE_UPPER = ("nose", "mid_shoulder", *_side("right", *_ARM), *_side("left", *_ARM))
_OPENPOSE_REST = (*_side("right", *_LEG), *_side("left", *_LEG), "right_eye", "left_eye", "right_ear", "left_ear")
_EYE = ("eye_inner", "eye", "eye_outer")

LAYOUTS: dict[str, tuple[str, ...]] = {
    "coco17": _COCO,
    "coco18": (*_OPENPOSE_UPPER, *_OPENPOSE_REST),
    "body25": (*_OPENPOSE_UPPER, "pelvis", *_OPENPOSE_REST, *_FEET),
    "body25b": (*_COCO, "neck", "head_top", *_FEET),
    "halpe26": (*_COCO, "head_top", "neck", "pelvis", *_both(*_FOOT)),
    "wholebody133": (*_COCO, *_FEET, *(f"face_{i}" for i in range(68)), *_hand("left"), *_hand("right")),
    "blazepose33": (
        *("nose", *_side("left", *_EYE), *_side("right", *_EYE)),
        *_both("ear", "mouth", *_ARM, "pinky", "index", "thumb", *_LEG, "heel", "big_toe"),
    ),
    "h36m17": (
        *("pelvis", *_side("right", *_LEG), *_side("left", *_LEG), "spine", "neck", "nose", "head_top"),
        *(*_side("left", *_ARM), *_side("right", *_ARM)),
    ),
}
# These detectors place a hidden point well, though they give it a low confidence.
WITH_HIDDEN_POINTS = frozenset({"blazepose33"})


@lru_cache(maxsize=64)
def layout_name(spelling: str) -> str:
    """The key in LAYOUTS for a name in any letter case and with any separators: "BODY_25" is "body25"."""
    name = re.sub(r"[\s_-]", "", spelling).lower()
    if name not in LAYOUTS:
        raise InputError(f"unknown keypoint layout {spelling[:40]!r}; choose one of {', '.join(LAYOUTS)}")
    return name


def mirror_order(layout: str) -> list[int]:
    """For each point, the index of the same point on the body's other side."""
    return mirror_indices(LAYOUTS[layout])
