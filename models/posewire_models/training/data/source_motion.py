"""One person's motion on the skeleton's 22 joints, at a standard size and rate, before it is retargeted."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from posewire_models.training.data.clip import RATE, standard_size
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, dot, norm, unit
from posewire_protocol.resampling import Resampling
from posewire_protocol.rotations import matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

SHORTEST_S = 0.25  # less motion than this is not learned from
_NECK = [JOINTS.index("Neck")]
_HEAD = [JOINTS.index("Head")]
_NECK_RANGE = (0.6, 1.4)  # of the trunk's proportion; rigs put the head's joint anywhere from the jaw to the crown
_LIMB_ENDS = {
    "upper_arm": ("UpperArm", "LowerArm"),
    "forearm": ("LowerArm", "Hand"),
    "thigh": ("UpperLeg", "LowerLeg"),
    "shin": ("LowerLeg", "Foot"),
}


@dataclass(frozen=True)
class SourceMotion:
    world: Array  # (frames, 22, 3, 3) at RATE
    joints: Array  # (frames, 22, 3) in a standard-size body
    proportions: Array


def standardised(times: Array, world: Array, joints: Array, proportions: Array) -> SourceMotion:
    """From world rotations and positions at any times. Positions and proportions are in any one unit."""
    scale = standard_size(proportions)
    xyzw = xyzw_from_matrix(world)
    xyzw[1:] *= np.where(dot(xyzw[1:], xyzw[:-1]) < 0, -1, 1).cumprod(0)  # each on the same side as the one before
    world = matrix_from_xyzw(unit(_at_standard_rate(times, xyzw)))
    joints = _at_standard_rate(times, joints) * scale
    return SourceMotion(world.astype(np.float32), joints.astype(np.float32), proportions * scale)


def _at_standard_rate(times: Array, values: Array) -> Array:
    """By a spline, or a slow file's velocities would be steps. Across gaps a spline overshoots, so there by lines."""
    new_times = np.arange(times[0], times[-1] - 1e-6, 1 / RATE)
    steps_s = np.diff(times)
    if steps_s.max() > 1.5 * steps_s.min():
        return Resampling.between(times, new_times).linear(values)
    return CubicSpline(times, values)(new_times)


def proportions_of(rest: Array) -> Array:
    """Proportions, in the file's unit, of a skeleton whose joints rest at these positions."""
    standard = skeleton.ancestry() @ skeleton.OFFSETS

    def length(joints: Array, start: str, end: str) -> float:
        return float(norm(joints[pair(end)] - joints[pair(start)]).mean())

    def height(joints: Array, indices: list[int]) -> float:
        return float(joints[indices, 1].mean() - joints[pair("UpperLeg"), 1].mean())

    def half_width(joints: Array, bone: str) -> float:
        return float(np.ptp(joints[pair(bone), 0]) / 2)

    ratio = {name: length(rest, *ends) / length(standard, *ends) for name, ends in _LIMB_ENDS.items()}
    ratio["foot"] = ratio["shin"]  # recorded toe joints are too inconsistent to measure
    ratio["hips"] = half_width(rest, "UpperLeg") / half_width(standard, "UpperLeg")
    trunk = height(rest, pair("UpperArm")) / height(standard, pair("UpperArm"))
    ratio["trunk"] = trunk

    # The clavicles and the neck start where the trunk's proportion puts them, and make up the rest.
    clavicle_start = half_width(standard, "Shoulder")
    clavicle_length = half_width(standard, "UpperArm") - clavicle_start
    ratio["shoulders"] = (half_width(rest, "UpperArm") - trunk * clavicle_start) / clavicle_length
    neck_start = height(standard, _NECK)
    neck_length = height(standard, _HEAD) - neck_start
    neck = (height(rest, _HEAD) - trunk * neck_start) / neck_length
    ratio["neck"] = np.clip(neck, _NECK_RANGE[0] * trunk, _NECK_RANGE[1] * trunk)
    return np.array([ratio[name] for name in PROPORTIONS])
