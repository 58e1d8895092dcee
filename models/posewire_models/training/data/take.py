"""One person's motion on the skeleton's 22 joints, at a standard size and rate, before their quirks are taken out."""

from dataclasses import dataclass

import numpy as np

from posewire_models.training.data.clip import RATE, standard_size
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import blend_xyzw, matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

SHORTEST_S = 0.25
_NECK, _HEAD = [JOINTS.index("Neck")], [JOINTS.index("Head")]


@dataclass(frozen=True)
class Take:
    world: Array  # (frames, 22, 3, 3) at RATE
    joints: Array  # (frames, 22, 3) in a standard-size body
    proportions: Array


def make_take(times: Array, world: Array, joints: Array, proportions: Array) -> Take:
    """From world rotations and positions at any times. Positions and proportions share any one unit."""
    scale = standard_size(proportions)
    at = np.interp(np.arange(times[0], times[-1] - 1e-6, 1 / RATE), times, np.arange(len(times)))
    before, share = at.astype(int), (at % 1)[:, None, None]
    xyzw = xyzw_from_matrix(world)
    world = matrix_from_xyzw(blend_xyzw(xyzw[before], xyzw[before + 1], share))
    joints = (joints[before] * (1 - share) + joints[before + 1] * share) * scale
    return Take(world.astype(np.float32), joints.astype(np.float32), proportions * scale)


def measure(rest: Array) -> Array:
    """Proportions, in the file's unit, of a skeleton whose joints rest at these positions."""
    standard = skeleton.ancestry() @ skeleton.OFFSETS

    def length(joints: Array, start: str, end: str) -> float:
        return float(norm(joints[pair(end)] - joints[pair(start)]).mean())

    def height(joints: Array, indices: list[int]) -> float:
        return float(joints[indices, 1].mean() - joints[pair("UpperLeg"), 1].mean())

    def width(joints: Array, bone: str) -> float:
        return float(np.ptp(joints[pair(bone), 0]) / 2)

    ends = {
        "upper_arm": ("UpperArm", "LowerArm"),
        "forearm": ("LowerArm", "Hand"),
        "thigh": ("UpperLeg", "LowerLeg"),
        "shin": ("LowerLeg", "Foot"),
    }
    ratio = {name: length(rest, *bones) / length(standard, *bones) for name, bones in ends.items()}
    ratio["trunk"] = trunk = height(rest, pair("UpperArm")) / height(standard, pair("UpperArm"))
    ratio["hips"] = width(rest, "UpperLeg") / width(standard, "UpperLeg")
    clavicle, neck, head = width(standard, "Shoulder"), height(standard, _NECK), height(standard, _HEAD)
    ratio["shoulders"] = (width(rest, "UpperArm") - trunk * clavicle) / (width(standard, "UpperArm") - clavicle)
    ratio["neck"] = np.clip((height(rest, _HEAD) - trunk * neck) / (head - neck), 0.6 * trunk, 1.4 * trunk)
    ratio["foot"] = ratio["shin"]  # recorded toe joints are too inconsistent to measure
    return np.array([ratio[name] for name in PROPORTIONS])
