"""A likely body under a headset that no camera sees: it stands, turns after the head, crouches, and takes steps."""

import math
from dataclasses import dataclass

import numpy as np

from posewire.tracking.headset.handover import BodyGoal
from posewire.tracking.headset.history import DevicePoses
from posewire.tracking.rest_pose import RELAXED
from posewire.tracking.timing import smoothing_gain
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import JOINTS, pair

_NECK_RANGE_RAD = 0.6  # the trunk follows the head at once beyond this
_TRUNK_FOLLOWS_S = 2.0  # and slowly within it
_LEAN_PER_CROUCH_RAD = 1.8  # for a head that has come all the way down to the floor
_MOST_LEAN_RAD = 1.1
_FEET_BEHIND_HEAD_M = 0.25  # times the sine of the lean

_STANCE_M = np.array([(0.11, 0, -0.02), (-0.11, 0, -0.02)])  # the ankles, from under the head
_ANTICIPATION_S = 0.1  # feet step to where the head is going
_STEP_BEYOND_M = 0.16
_STEP_S = 0.24
_STEP_HEIGHT_M = 0.06

_KNEES_BENT = matrix_from_euler("X", np.array([0.05]))  # just enough to tell IK which way they go
_TRUNK = [*range(JOINTS.index("Head") + 1), *pair("Shoulder")]
_HORIZONTAL = np.array([1.0, 0, 1])


@dataclass
class _Step:
    foot: int
    elapsed_s: float = 0.0


class HeadsetOnlyBody:
    def __init__(self, devices: DevicePoses, ankles: Array | None) -> None:
        """Start with the feet where they last were, if that is known."""
        self._yaw = _heading(devices.rotations[0])
        self._footprints = self._stance(devices) if ankles is None else ankles * _HORIZONTAL
        self._step: _Step | None = None

    def follow(self, devices: DevicePoses, offsets: Array, elapsed_s: float) -> BodyGoal:
        self._turn_after_head(devices, elapsed_s)
        standing_head_m = skeleton.height_of(offsets) - skeleton.END_SITES["Head"][1]
        crouch = max(1 - devices.positions[0, 1] / standing_head_m, 0)
        lean = min(crouch * _LEAN_PER_CROUCH_RAD, _MOST_LEAN_RAD)

        facing, leaning = matrix_from_euler("YX", np.array([(self._yaw, 0), (self._yaw, lean)]))
        world = facing @ RELAXED
        world[_TRUNK] = leaning
        world[limbs.LOWER[limbs.LEGS]] = facing @ _KNEES_BENT

        wanted = self._stance(devices) - facing[:, 2] * _FEET_BEHIND_HEAD_M * math.sin(lean)
        ankles, contacts = self._walk_towards(wanted, elapsed_s)
        return BodyGoal(world, ankles, contacts)

    def _turn_after_head(self, devices: DevicePoses, elapsed_s: float) -> None:
        neck_yaw = math.remainder(_heading(devices.rotations[0]) - self._yaw, math.tau)
        within_range = min(max(neck_yaw, -_NECK_RANGE_RAD), _NECK_RANGE_RAD)
        self._yaw += neck_yaw - within_range * (1 - smoothing_gain(elapsed_s, _TRUNK_FOLLOWS_S).item())

    def _walk_towards(self, wanted: Array, elapsed_s: float) -> tuple[Array, Array]:
        """The ankles, and whether each is planted. The foot that is further from its wanted footprint steps first."""
        gaps = wanted - self._footprints
        distances_m = norm(gaps)[:, 0]
        if self._step is None and distances_m.max() > _STEP_BEYOND_M:
            self._step = _Step(foot=int(distances_m.argmax()))

        heights_m = np.full(2, skeleton.ANKLE_HEIGHT)
        contacts = np.ones(2)
        if step := self._step:
            self._footprints[step.foot] += gaps[step.foot] * min(1, elapsed_s / (_STEP_S - step.elapsed_s))
            step.elapsed_s += elapsed_s
            heights_m[step.foot] += _STEP_HEIGHT_M * math.sin(math.pi * min(step.elapsed_s / _STEP_S, 1))
            contacts[step.foot] = 0
            if step.elapsed_s >= _STEP_S:
                self._step = None
        return self._footprints + np.outer(heights_m, (0, 1, 0)), contacts

    def _stance(self, devices: DevicePoses) -> Array:
        head = devices.positions[0] + _ANTICIPATION_S * devices.velocities[0]
        return (head + _STANCE_M @ matrix_from_euler("Y", np.array([self._yaw])).T) * _HORIZONTAL


def _heading(head_rotation: Array) -> float:
    """From the line through the ears, which stays level when the face looks at the floor."""
    return math.atan2(-head_rotation[2, 0], head_rotation[0, 0])
