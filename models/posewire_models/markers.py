"""Where on a body each layout's keypoints sit."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from posewire_models.inputs import POINTS
from posewire_protocol.arrays import Array
from posewire_protocol.skeleton import JOINTS


class _Marker(NamedTuple):
    """A keypoint on the body's left or middle. Vectors are metres along the axes of the joint that carries it."""

    bone: str
    mean_offset: tuple[float, float, float]
    spread: tuple[float, float, float]  # the offset's standard deviation between people


_MARKERS = {
    "nose": _Marker("Head", (0, -0.005, 0.11), (0.002, 0.012, 0.01)),
    "eye": _Marker("Head", (0.033, 0.03, 0.085), (0.003, 0.008, 0.008)),
    "ear": _Marker("Head", (0.075, 0.01, 0), (0.005, 0.008, 0.008)),
    "neck": _Marker("Neck", (0, 0.02, 0.01), (0.002, 0.03, 0.015)),
    "head_top": _Marker("Head", (0, 0.13, 0.01), (0.002, 0.025, 0.015)),
    "shoulder": _Marker("Shoulder", (0, 0, 0), (0.012, 0.015, 0.012)),
    "elbow": _Marker("LowerArm", (0, 0, 0), (0.008, 0.005, 0.005)),
    "wrist": _Marker("Hand", (0, 0, 0), (0.01, 0.003, 0.003)),
    "index": _Marker("Hand", (0.085, -0.008, 0.022), (0.012, 0.008, 0.008)),
    "pinky": _Marker("Hand", (0.072, -0.008, -0.03), (0.012, 0.008, 0.008)),
    "hip": _Marker("Hips", (0, 0, 0), (0.015, 0.022, 0.018)),
    "knee": _Marker("LowerLeg", (0, 0, 0), (0.005, 0.015, 0.008)),
    "ankle": _Marker("Foot", (0, 0, 0), (0.004, 0.012, 0.008)),
    "heel": _Marker("Foot", (0, -0.05, -0.045), (0.004, 0.01, 0.012)),
    "big_toe": _Marker("Foot", (-0.01, -0.055, 0.16), (0.01, 0.01, 0.02)),
}
_ORIGIN_BONE = {"shoulder": "UpperArm", "hip": "UpperLeg"}  # these sit at one joint, but rotate with its parent

# How far, in metres, a family of layouts puts a point from the offset above. Most layouts are of COCO's family.
_FAMILY_SHIFTS = {
    "coco": {"hip": (0.015, 0.01, 0.01)},
    "blazepose33": {"hip": (0.012, 0.005, 0.005), "shoulder": (-0.003, 0.01, 0), "ankle": (0, 0.005, 0)},
    "h36m17": {"hip": (0.04, 0.03, 0), "shoulder": (-0.015, 0.02, 0), "nose": (0, -0.03, -0.03)},
}
_FAMILIES = list(_FAMILY_SHIFTS)


def _joint(side: str, bone: str) -> int:
    return JOINTS.index(bone if bone in JOINTS else side + bone)


# The same tables with a row for each of POINTS.
_SIDES = [name.split("_")[0].title() if name.startswith(("left", "right")) else "" for name in POINTS]
_PARTS = [name.removeprefix("left_").removeprefix("right_") for name in POINTS]
_PART_INDEX = np.array([list(_MARKERS).index(part) for part in _PARTS])
_SIDE_SIGNS = np.array([(-1, 1, 1) if side == "Right" else (1, 1, 1) for side in _SIDES])
_ROTATION_JOINT = [_joint(side, _MARKERS[part].bone) for side, part in zip(_SIDES, _PARTS, strict=True)]
_ORIGIN_JOINT = [
    _joint(side, _ORIGIN_BONE.get(part, _MARKERS[part].bone)) for side, part in zip(_SIDES, _PARTS, strict=True)
]
_MEAN_OFFSET = np.array([_MARKERS[part].mean_offset for part in _PARTS])
_SPREAD = np.array([_MARKERS[part].spread for part in _PARTS])
_SHIFT = np.array([[shifts.get(part, (0, 0, 0)) for part in _PARTS] for shifts in _FAMILY_SHIFTS.values()])
_MARKS_A_JOINT = ~_MEAN_OFFSET.any(1, keepdims=True)


def for_average_person(world: Array, joints: Array, layout: str) -> Array:
    """Keypoints (*, 27, 3) on a body with these world rotations (*, 22, 3, 3) and joint positions (*, 22, 3)."""
    return _attach(world, joints, (_MEAN_OFFSET + _SHIFT[_family(layout)]) * _SIDE_SIGNS)


def for_random_people(
    rng: Generator, world: Array, joints: Array, person: Array, layouts: Array, at_joint_centres: Array
) -> Array:
    """Keypoints (batch, time, 27, 3), for sequences that each name a layout.

    Sequences with the same number in `person` get the same offsets. Those marked in `at_joint_centres` have their limb
    points exactly at the joints.
    """
    deviation = rng.normal(size=(len(layouts), len(_MARKERS), 3))[person][:, _PART_INDEX]  # alike on both sides
    shift = _SHIFT[[_family(layout) for layout in layouts]]
    offsets = (_MEAN_OFFSET + shift + _SPREAD * deviation) * _SIDE_SIGNS
    offsets *= ~(at_joint_centres[:, None, None] & _MARKS_A_JOINT)
    return _attach(world, joints, offsets[:, None])


def _family(layout: str) -> int:
    return _FAMILIES.index(layout if layout in _FAMILIES else "coco")


def _attach(world: Array, joints: Array, offsets: Array) -> Array:
    rotated = np.einsum("...ij,...j->...i", world[..., _ROTATION_JOINT, :, :], offsets.astype(np.float32))
    return joints[..., _ORIGIN_JOINT, :] + rotated
