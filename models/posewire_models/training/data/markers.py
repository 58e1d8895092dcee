"""Where on a body each layout's keypoints sit."""

import numpy as np
from numpy.random import Generator

from posewire_models.inputs import POINTS
from posewire_protocol.arrays import Array
from posewire_protocol.skeleton import JOINTS

Marker = tuple[str, tuple[float, float, float], tuple[float, float, float]]

# For a point on the left or the middle: the joint that carries it, its mean offset, and the spread between people.
_MARKERS: dict[str, Marker] = {
    "nose": ("Head", (0, -0.005, 0.11), (0.002, 0.012, 0.01)),
    "eye": ("Head", (0.033, 0.03, 0.085), (0.003, 0.008, 0.008)),
    "ear": ("Head", (0.075, 0.01, 0), (0.005, 0.008, 0.008)),
    "neck": ("Neck", (0, 0.02, 0.01), (0.002, 0.03, 0.015)),
    "head_top": ("Head", (0, 0.13, 0.01), (0.002, 0.025, 0.015)),
    "shoulder": ("Shoulder", (0, 0, 0), (0.012, 0.015, 0.012)),
    "elbow": ("LowerArm", (0, 0, 0), (0.008, 0.005, 0.005)),
    "wrist": ("Hand", (0, 0, 0), (0.01, 0.003, 0.003)),
    "index": ("Hand", (0.085, -0.008, 0.022), (0.012, 0.008, 0.008)),
    "pinky": ("Hand", (0.072, -0.008, -0.03), (0.012, 0.008, 0.008)),
    "hip": ("Hips", (0, 0, 0), (0.015, 0.022, 0.018)),
    "knee": ("LowerLeg", (0, 0, 0), (0.005, 0.015, 0.008)),
    "ankle": ("Foot", (0, 0, 0), (0.004, 0.012, 0.008)),
    "heel": ("Foot", (0, -0.05, -0.045), (0.004, 0.01, 0.012)),
    "big_toe": ("Foot", (-0.01, -0.055, 0.16), (0.01, 0.01, 0.02)),
}
_STARTS_AT = {"shoulder": "UpperArm", "hip": "UpperLeg"}  # these sit at one joint, and turn with the one before

# How far a family of layouts puts a point from the offset above.
_SHIFTS = {
    "coco": {"hip": (0.015, 0.01, 0.01)},
    "blazepose33": {"hip": (0.012, 0.005, 0.005), "shoulder": (-0.003, 0.01, 0), "ankle": (0, 0.005, 0)},
    "h36m17": {"hip": (0.04, 0.03, 0), "shoulder": (-0.015, 0.02, 0), "nose": (0, -0.03, -0.03)},
}
FAMILIES = tuple(_SHIFTS)

_SIDES = [name.split("_")[0].title() if name.startswith(("left", "right")) else "" for name in POINTS]
_PARTS = [name.removeprefix("left_").removeprefix("right_") for name in POINTS]
_FLIP = np.array([(-1, 1, 1) if side == "Right" else (1, 1, 1) for side in _SIDES])
_PART_INDEX = np.array([list(_MARKERS).index(part) for part in _PARTS])


def _joint(side: str, bone: str) -> int:
    return JOINTS.index(bone if bone in JOINTS else side + bone)


_TURNS_WITH = [_joint(side, _MARKERS[part][0]) for side, part in zip(_SIDES, _PARTS, strict=True)]
_SITS_AT = [_joint(side, _STARTS_AT.get(part, _MARKERS[part][0])) for side, part in zip(_SIDES, _PARTS, strict=True)]
_MEAN, _SPREAD = (np.array([_MARKERS[part][column] for part in _PARTS]) for column in (1, 2))
_SHIFT = np.array([[shifts.get(part, (0, 0, 0)) for part in _PARTS] for shifts in _SHIFTS.values()])
_ON_JOINT = ~_MEAN.any(1, keepdims=True)


def place(rng: Generator, world: Array, joints: Array, person: Array, family: Array, on_joints: Array) -> Array:
    """Keypoints (batch, time, 27, 3). Sequences marked in `on_joints` have limb points exactly at the joint centres."""
    draw = rng.normal(size=(len(family), len(_MARKERS), 3))[person][:, _PART_INDEX]  # alike on both sides
    offsets = (_MEAN + _SHIFT[family] + _SPREAD * draw) * _FLIP * ~(on_joints[:, None, None] & _ON_JOINT)
    return _attach(world, joints, offsets[:, None])


def usual(world: Array, joints: Array, family: str) -> Array:
    """The same for an average person."""
    return _attach(world, joints, (_MEAN + _SHIFT[FAMILIES.index(family)]) * _FLIP)


def _attach(world: Array, joints: Array, offsets: Array) -> Array:
    return joints[:, :, _SITS_AT] + np.einsum("...ij,...j->...i", world[:, :, _TURNS_WITH], offsets.astype(np.float32))
