"""How far a first answer lies from the keypoints and the controllers, and the least rotations that would close that.

A network alone lands about a centimetre from its own input. Shown the residuals, it can correct them where the input
is good.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from posewire_models.inputs import POINTS
from posewire_models.training.network.body import BONES, LIMB_JOINTS, PROPORTION_SPREAD, RAW_SIZES, Kinematics
from posewire_models.training.network.view import View
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.skeleton import JOINTS, pair

RESIDUALS = len(LIMB_JOINTS) + 2  # in the picture for each limb joint, and in space for each hand
RESIDUAL_FEATURES = 3 * RESIDUALS + 3
_LIMB_POINTS = slice(POINTS.index("left_shoulder"), POINTS.index("right_ankle") + 1)
_DAMPING_M = 0.04  # a lever much shorter than this is not rotated
# Features are residuals through a tanh, which saturates at about 8 cm, so that an outlier says no more than "far".
_FEATURE_GAIN_PER_M = 12
_LARGEST_FEATURE = 3


class Reprojected(NamedTuple):
    raw: Tensor  # the first answer, with its axes made orthonormal
    residuals: Tensor  # (…, xyz, RESIDUALS) in metres
    features: Tensor  # (…, RESIDUAL_FEATURES)


def _damped_inverse(joint_weights: Array) -> Array:
    """(rows, 22 × 2): the least change of the joints' two axes that moves each row's weighted sum of joints by one.

    Positions are linear in the axes, so this damped least-squares solution is a constant.
    """
    jacobian = joint_weights @ skeleton.ancestry() @ BONES[..., :2].reshape(len(JOINTS), -1)
    return np.linalg.solve(jacobian @ jacobian.T + _DAMPING_M**2 * np.eye(len(jacobian)), jacobian)


class Reprojection(nn.Module):
    measured_joints: Tensor  # (22, RESIDUALS): the limb joints, then each hand relative to the head
    inverse_jacobian: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.kinematics = Kinematics()
        one_hot = np.eye(len(JOINTS))
        limbs = one_hot[LIMB_JOINTS]
        hands = one_hot[pair("Hand")] - one_hot[JOINTS.index("Head")]
        constants = {
            "measured_joints": np.concatenate([limbs, hands]).T,
            "inverse_jacobian": np.concatenate([_damped_inverse(limbs - limbs.mean(0)), _damped_inverse(hands)]),
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)

    def forward(self, raw: Tensor, raw_proportions: Tensor, view: View, wrists: Tensor, tracked: Tensor) -> Reprojected:
        """`wrists` (…, xyz, 2) are the controllers', relative to the head, where `tracked` (…, 1, 2) is one."""
        kinematics = self.kinematics
        rotations_6d, root, others = (raw + kinematics.rest).split([*RAW_SIZES[:2], sum(RAW_SIZES[2:])], -1)
        axes = kinematics.axes(rotations_6d)
        joints = kinematics.joints(axes, 1 + PROPORTION_SPREAD * raw_proportions)
        limbs, predicted_wrists = (joints @ self.measured_joints).split([len(LIMB_JOINTS), 2], -1)
        predicted, z = (limbs + kinematics.root(root, view)[..., None]).split([2, 1], -2)

        # Put each keypoint at its joint's depth, then take out the shift and scale between the two sets.
        present = view.present[..., _LIMB_POINTS, :].mT
        both = torch.cat([predicted, view.xy[..., _LIMB_POINTS, :].mT * (view.scale * -z)], -2) * present
        centres = both.sum(-1, keepdim=True) / present.sum(-1, keepdim=True).clamp(min=1)
        predicted, observed = (both - centres * present).split([2, 2], -2)
        overlap = (predicted * observed).sum((-1, -2), keepdim=True)
        scale = overlap / (observed * observed).sum((-1, -2), keepdim=True).clamp(min=1e-4)
        in_picture = nn.functional.pad(observed * scale - predicted, (0, 0, 0, 1))  # it says nothing of depth
        residuals = torch.cat([in_picture, (wrists - predicted_wrists) * tracked], -1)

        predicted_centre, observed_centre = centres.split([2, 2], -2)
        of_whole_body = torch.cat([observed_centre - predicted_centre, 0.5 * (scale - 1)], -2)
        metres = torch.cat([residuals, of_whole_body], -1).flatten(-2)
        features = _LARGEST_FEATURE * torch.tanh(_FEATURE_GAIN_PER_M * metres)
        orthonormal_raw = torch.cat([axes[..., :2, :].flatten(-3), root, others], -1) - kinematics.rest
        return Reprojected(orthonormal_raw, residuals, features)

    def correction(self, residuals: Tensor) -> Tensor:
        """The change of the raw numbers that takes these residuals to zero."""
        return nn.functional.pad((residuals @ self.inverse_jacobian).mT.flatten(-2), (0, sum(RAW_SIZES[1:])))
