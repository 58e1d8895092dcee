"""A likely body under a headset that no camera sees: it stands, turns after the head, crouches, and takes steps."""

import math

import numpy as np

from posewire.tracking.averages import gain
from posewire.tracking.headset.history import Worn
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import JOINTS, pair

_HEAD = JOINTS.index("Head")
_NECK_TURNS, _TURN_S = 0.6, 2.0  # the trunk follows at once beyond this many radians, and slowly within them
_STRIDE_M, _STEP_S, _STEP_HEIGHT_M = 0.16, 0.24, 0.06
_STANCE = np.array([(0.11, 0, -0.02), (-0.11, 0, -0.02)])


def _relaxed() -> Array:
    local = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    local[pair("UpperArm")] = matrix_from_euler("ZX", np.array([(-1.35, 0.2), (1.35, 0.2)]))
    local[pair("LowerArm")] = matrix_from_euler("Y", np.array([[-0.3], [0.3]]))
    return skeleton.world_from_local(local)


_RELAXED = _relaxed()


class Alone:
    def __init__(self, worn: Worn, ankles: Array | None) -> None:
        """Start with the feet where they last were, if that is known."""
        self._yaw = _heading(worn.rotations[0])
        self._ankles = self._stance(worn) if ankles is None else ankles * (1, 0, 1)
        self._stepping, self._step_s = 0, math.inf

    def step(self, worn: Worn, offsets: Array, elapsed_s: float) -> tuple[Array, Array, Array]:
        """World rotations, the ankles' places, and whether each foot is planted."""
        turn = math.remainder(_heading(worn.rotations[0]) - self._yaw, math.tau)
        self._yaw += turn - min(max(turn, -_NECK_TURNS), _NECK_TURNS) * (1 - gain(elapsed_s, _TURN_S).item())
        tall = skeleton.height_of(offsets) - skeleton.END_SITES["Head"][1]
        lean = min(max(1 - worn.positions[0, 1] / tall, 0) * 1.8, 1.1)
        facing, leaning = matrix_from_euler("YX", np.array([(self._yaw, 0), (self._yaw, lean)]))
        world = facing @ _RELAXED
        world[: _HEAD + 1], world[pair("Shoulder")] = leaning, leaning
        world[limbs.LOWER[limbs.LEGS]] = facing @ matrix_from_euler("X", np.array([0.05]))

        gaps = self._stance(worn) - facing[:, 2] * 0.25 * math.sin(lean) - self._ankles
        far = norm(gaps)[:, 0]
        if self._step_s >= _STEP_S and far.max() > _STRIDE_M:
            self._stepping, self._step_s = int(far.argmax()), 0.0
        lift, planted = np.zeros((2, 1)), np.ones(2)
        if self._step_s < _STEP_S:
            self._ankles[self._stepping] += gaps[self._stepping] * min(1, elapsed_s / (_STEP_S - self._step_s))
            self._step_s += elapsed_s
            lift[self._stepping] = _STEP_HEIGHT_M * math.sin(math.pi * min(self._step_s / _STEP_S, 1))
            planted[self._stepping] = 0
        return world, self._ankles + (lift + skeleton.ANKLE_HEIGHT) * (0, 1, 0), planted

    def _stance(self, worn: Worn) -> Array:
        ahead = worn.positions[0] + 0.1 * worn.velocities[0]
        return (ahead + _STANCE @ matrix_from_euler("Y", np.array([self._yaw])).T) * (1, 0, 1)


def _heading(head: Array) -> float:
    """From the line through the ears, which stays level when the face looks at the floor."""
    return math.atan2(-head[2, 0], head[0, 0])
