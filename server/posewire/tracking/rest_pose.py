"""Stand a body at rest where the camera shows nothing of it, as at a desk.

From a head and shoulders the lifter can only invent the rest, and what it invents crouches and wanders. So with nothing
in view from the hips down, the lower body stands upright under the shoulders, and an arm that is out of view hangs.
A headset tells the lifter enough, so its wearer is left alone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking.estimate import Estimate
from posewire.tracking.timing import smoothing_gain
from posewire_models.inputs import POINTS, sided
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, cross, unit
from posewire_protocol.batch import Batch
from posewire_protocol.rotations import blend_xyzw, matrix_from_euler, matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, pair

_EASE_S = 0.25  # so that a part does not jump as it comes into view
_NEGLIGIBLE_WEIGHT = 0.01

_ARMS_LOWERED_RAD = 1.35
_ARMS_BACK_RAD = 0.2
_ELBOWS_BENT_RAD = 0.3


def _relaxed_rotations() -> Array:
    local = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    arms = np.array([(-_ARMS_LOWERED_RAD, _ARMS_BACK_RAD), (_ARMS_LOWERED_RAD, _ARMS_BACK_RAD)])
    local[pair("UpperArm")] = matrix_from_euler("ZX", arms)
    local[pair("LowerArm")] = matrix_from_euler("Y", np.array([[-_ELBOWS_BENT_RAD], [_ELBOWS_BENT_RAD]]))
    return skeleton.world_from_local(local)


RELAXED = _relaxed_rotations()  # (joints, 3, 3) in the world, for somebody who stands facing +Z

# The three parts that may rest: the lower body, the left arm and the right. Each has its keypoints and its joints.
_LOWER_BODY = 0
_PART_POINTS = np.array(
    [
        np.isin(np.arange(len(POINTS)), sided("hip", "knee", "ankle")),
        *(np.isin(POINTS, [f"{side}_elbow", f"{side}_wrist"]) for side in ("left", "right")),
    ],
    np.float32,
).T
_ANCESTRY = skeleton.ancestry()
_PART_JOINTS = np.array(
    [_ANCESTRY[:, JOINTS.index("UpperChest")] == 0, *(_ANCESTRY[:, joint] == 1 for joint in pair("UpperArm"))], float
)
_UPPER_CHEST = JOINTS.index("UpperChest")


@dataclass
class RestState(Batch):
    weights: Array  # (parts,) from 0 for the lifter's own, to 1 for at rest

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(np.zeros((count, len(_PART_JOINTS))))


def rest_unseen_parts(state: RestState, estimate: Estimate, devices: Array) -> None:
    """Change the estimate's body in place. `devices` are those that the lifter was given."""
    is_unseen = estimate.points[..., 2] @ _PART_POINTS == 0
    if not np.count_nonzero(is_unseen[:, _LOWER_BODY]) and not np.count_nonzero(state.weights):
        return
    is_resting = is_unseen & (is_unseen[:, _LOWER_BODY] & ~devices.any((1, 2)))[:, None]
    gain = np.where(estimate.step.is_restart[:, None], 1, smoothing_gain(estimate.step.elapsed_s, _EASE_S))
    state.weights += (is_resting - state.weights) * gain
    state.weights[~is_resting & (state.weights < _NEGLIGIBLE_WEIGHT)] = 0

    rows = np.flatnonzero(state.weights.any(1))
    body = estimate.body[rows]
    at_rest = _upright_facing(body.rotations[:, _UPPER_CHEST], estimate.up.mean[rows])[:, None] @ RELAXED
    joint_weights = (state.weights[rows] @ _PART_JOINTS)[..., None]
    blended = matrix_from_xyzw(blend_xyzw(xyzw_from_matrix(body.rotations), xyzw_from_matrix(at_rest), joint_weights))

    # The chest is what the camera sees, so it stays, and the hips move to be under it.
    offsets = skeleton.offsets_for(body.proportions)
    body.root += (skeleton.positions(body.rotations, offsets) - skeleton.positions(blended, offsets))[:, _UPPER_CHEST]
    body.rotations = blended
    lower_weight = state.weights[rows, _LOWER_BODY, None]
    body.velocity *= 1 - lower_weight
    body.contacts += (1 - body.contacts) * lower_weight
    estimate.body[rows] = body


def _upright_facing(chest: Array, up: Array) -> Array:
    """The rotation (3, 3) of a body that stands along `up`, and faces the way that the chest does."""
    forward = unit(cross(chest[..., 0], up))
    return np.stack([cross(up, forward), up, forward], -1)
