"""From a network's raw numbers to a body in the camera's frame, by forward kinematics."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from posewire_models.training.network.view import View, orthonormal, unit
from posewire_protocol import skeleton
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

# Raw numbers: two axes of each joint's rotation in the view, then the root, its velocity, up and the contacts.
# Rotations are not relative to the parent, so an error at the hips does not grow on its way to the hands.
RAW_SIZES = (6 * len(JOINTS), 3, 3, 3, 4)
PROPORTION_SPREAD = 0.1  # the change of a proportion for a raw number of one
LIMB_JOINTS = [j for bone in ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot") for j in pair(bone)]
_ROOT_GAIN = 0.3  # for a raw number of one: metres across the view, or the log of a factor on the distance
_TYPICAL_SPREAD_M = 0.45  # of a body's points, whose spread in the picture then gives its distance

# Each joint's three axes at rest, as rows. The first runs along its bone, so that a wrong twist cannot tilt the bone.
REST_AXES = np.tile(np.eye(3), (len(JOINTS), 1, 1))
_UPRIGHT = [*map(JOINTS.index, ("Spine", "Chest", "UpperChest", "Neck")), *pair("UpperLeg"), *pair("LowerLeg")]
REST_AXES[_UPRIGHT] = [(0, 1, 0), (1, 0, 0), (0, 0, -1)]

# (22, 22, 3): each bone as a mix of its parent's axes.
BONES = np.zeros((len(JOINTS), len(JOINTS), 3))
for _joint, _parent in enumerate(np.maximum(skeleton.PARENTS, 0)):
    BONES[_joint, _parent] = REST_AXES[_parent] @ skeleton.OFFSETS[_joint]


class BodyPrediction(NamedTuple):
    """A standard-size body in the camera's frame. Tensors lead with (batch, time)."""

    rotations: Tensor  # (…, 22, 3, 3)
    joints: Tensor  # (…, 22, 3) relative to the hips
    proportions: Tensor  # (…, 9)
    root: Tensor  # (…, 3)
    velocity: Tensor  # (…, 3) of the root
    up: Tensor  # (…, 3)
    contacts: Tensor  # (…, 4) logits: left and right ankle, left and right toes


class Kinematics(nn.Module):
    rest: Tensor
    rest_axes: Tensor
    bones: Tensor
    scaled_by: Tensor
    chains: Tensor

    def __init__(self) -> None:
        super().__init__()
        constants = {
            "rest": np.r_[REST_AXES[:, :2].ravel(), np.zeros(6), (0, 1, 0), np.zeros(4)],  # in the order of RAW_SIZES
            "rest_axes": REST_AXES,
            "bones": BONES.reshape(len(JOINTS), -1).T,
            "scaled_by": np.eye(len(PROPORTIONS))[:, skeleton.PROPORTION_OF],
            "chains": skeleton.ancestry().T,
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)

    def forward(self, raw: Tensor, raw_proportions: Tensor, view: View) -> BodyPrediction:
        """`raw` is a change from the rest pose."""
        rotations_6d, root, velocity, up, contacts = (raw + self.rest).split(RAW_SIZES, -1)
        to_camera = view.axes.mT
        axes = self.axes((rotations_6d.unflatten(-1, (-1, 3)) @ to_camera).flatten(-2))
        proportions = 1 + PROPORTION_SPREAD * raw_proportions
        vectors = torch.cat([self.root(root, view), velocity, unit(up)], -1).unflatten(-1, (3, 3)) @ to_camera
        root, velocity, up = vectors.flatten(-2).split([3] * 3, -1)
        joints = self.joints(axes, proportions).mT
        return BodyPrediction(axes.mT @ self.rest_axes, joints, proportions, root, velocity, up, contacts)

    @staticmethod
    def axes(rotations_6d: Tensor) -> Tensor:
        """(…, 22 × 6) to orthonormal (…, joint, axis, xyz)."""
        return torch.cat(orthonormal(*rotations_6d.unflatten(-1, (-1, 6)).split([3, 3], -1)), -1).unflatten(-1, (3, 3))

    def joints(self, axes: Tensor, proportions: Tensor) -> Tensor:
        """(…, xyz, joint), relative to the hips."""
        return (axes.flatten(-3, -2).mT @ self.bones * (proportions @ self.scaled_by)[..., None, :]) @ self.chains

    @staticmethod
    def root(raw: Tensor, view: View) -> Tensor:
        """The hips' place in the view."""
        across, log_distance = (_ROOT_GAIN * raw).split([2, 1], -1)
        return torch.cat([across, -_TYPICAL_SPREAD_M * log_distance.exp() / view.scale[..., 0]], -1)
