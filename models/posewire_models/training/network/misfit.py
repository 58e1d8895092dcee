"""Look again: how far a first answer lies from the keypoints and the controllers, and the turns that would close that.

A network alone lands about a centimetre from its own input. Shown the gap, it can close it where the input is good.
"""

import numpy as np
import torch
from torch import Tensor, nn

from posewire_models.inputs import POINTS
from posewire_models.training.network.body import BONES, LIMB_JOINTS, PROPORTION_SPREAD, RAW_SIZES, Kinematics
from posewire_models.training.network.view import View
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.skeleton import JOINTS, pair

GAPS = len(LIMB_JOINTS) + 2  # in the picture for each limb joint, and in space for each hand
MISFIT_FEATURES = 3 * GAPS + 3
_LIMB_POINTS = slice(POINTS.index("left_shoulder"), POINTS.index("right_ankle") + 1)
_STIFFNESS_M = 0.04  # a lever much shorter than this is not turned


def _closing(mix: Array) -> Array:
    """(rows, 22 × 2): the least change of the joints' two axes that moves each row's mix of joints by one."""
    levers = mix @ skeleton.ancestry() @ BONES[..., :2].reshape(len(JOINTS), -1)
    return np.linalg.solve(levers @ levers.T + _STIFFNESS_M**2 * np.eye(len(mix)), levers)


class Misfit(nn.Module):
    picks: Tensor
    closing: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.kinematics = Kinematics()
        each = np.eye(len(JOINTS))
        limbs, hands = each[LIMB_JOINTS], each[pair("Hand")] - each[JOINTS.index("Head")]
        closing = np.concatenate([_closing(limbs - limbs.mean(0)), _closing(hands)])
        for name, value in {"picks": np.concatenate([limbs, hands]).T, "closing": closing}.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)

    def forward(
        self, raw: Tensor, raw_proportions: Tensor, view: View, hands: Tensor, held: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`raw` with orthonormal axes, the gaps (…, xyz, GAPS) in metres, and features that describe them.

        `hands` (…, xyz, 2) are the controllers' wrists relative to the head, where `held` (…, 1, 2) is one.
        """
        body = self.kinematics
        six, root, others = (raw + body.rest).split([*RAW_SIZES[:2], sum(RAW_SIZES[2:])], -1)
        axes = body.axes(six)
        joints = body.joints(axes, 1 + PROPORTION_SPREAD * raw_proportions)
        limbs, own_hands = (joints @ self.picks).split([len(LIMB_JOINTS), 2], -1)
        own, z = (limbs + body.root(root, view)[..., None]).split([2, 1], -2)
        present = view.present[..., _LIMB_POINTS, :].mT
        both = torch.cat([own, view.xy[..., _LIMB_POINTS, :].mT * (view.scale * -z)], -2) * present
        middle = both.sum(-1, keepdim=True) / present.sum(-1, keepdim=True).clamp(min=1)
        own, seen = (both - middle * present).split([2, 2], -2)
        size = (own * seen).sum((-1, -2), keepdim=True) / (seen * seen).sum((-1, -2), keepdim=True).clamp(min=1e-4)
        gaps = torch.cat([nn.functional.pad(seen * size - own, (0, 0, 0, 1)), (hands - own_hands) * held], -1)
        own_middle, seen_middle = middle.split([2, 2], -2)
        whole = torch.cat([seen_middle - own_middle, 0.5 * (size - 1)], -2)
        features = 3 * torch.tanh(12 * torch.cat([gaps, whole], -1).flatten(-2))
        return torch.cat([axes[..., :2, :].flatten(-3), root, others], -1) - body.rest, gaps, features

    def close(self, gaps: Tensor) -> Tensor:
        """The change of the raw numbers that closes these gaps."""
        return nn.functional.pad((gaps @ self.closing).mT.flatten(-2), (0, sum(RAW_SIZES[1:])))
