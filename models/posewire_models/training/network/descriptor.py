"""MocapNET's NSRM descriptor for the upper and for the lower body: the bearing from each point to each other one.

Bearings are sines and cosines, since angles that wrap learn badly.
"""

import itertools

import torch
from torch import Tensor, nn

from posewire_models.inputs import POINTS
from posewire_models.training.network.view import CONTEXT_FEATURES, View


def _both(*parts: str) -> list[str]:
    return ["+".join(f"{side}_{point}" for point in part.split("+")) for part in parts for side in ("left", "right")]


# Seventeen points a half, as in the paper. "a+b" is the middle of whichever of a and b are present.
_UPPER = [
    *_both("shoulder", "elbow", "wrist", "hip", "ear", "index", "pinky"),
    "nose",
    "left_eye+right_eye+head_top",
    "left_knee+right_knee",
]
_LOWER = [
    *_both("hip", "knee", "ankle", "heel", "big_toe", "shoulder", "ear+eye"),
    "nose",
    "left_hip+right_hip",
    "left_shoulder+right_shoulder+neck",
]
_PAIRS = list(itertools.combinations(range(len(_UPPER)), 2))
DESCRIPTOR_SIZE = 5 * len(_UPPER) + 2 * len(_PAIRS) + CONTEXT_FEATURES
_SOFTENING = 0.003  # a squared canonical distance, below which a bearing fades out and does not spin

# PCA keeps what varies most, so the few direct numbers are weighted up against the many bearings.
_POINT_GAINS = [[6.0], [6.0], [1.0], [8.0], [2.0]]  # x, y, confidence, depth and presence
_CONTEXT_GAINS = [[4.0], [4.0]]  # for each half


class Descriptor(nn.Module):
    mix: Tensor
    pairs: Tensor

    def __init__(self) -> None:
        super().__init__()
        mix = [[[float(name in point.split("+")) for point in half] for name in POINTS] for half in (_UPPER, _LOWER)]
        eye = torch.eye(len(_UPPER))
        self.register_buffer("mix", torch.tensor(mix), persistent=False)
        self.register_buffer("pairs", torch.stack([eye[b] - eye[a] for a, b in _PAIRS], 1), persistent=False)

    def forward(self, points: Tensor, view: View) -> list[Tensor]:
        """(batch × time, DESCRIPTOR_SIZE) for each half: its points, their bearings, and the view."""
        values = torch.cat([view.xy, points[..., 2:] * view.present, view.present], -1)
        values = values.flatten(0, 1)[:, None].mT @ self.mix
        values = values / values[..., 4:, :].clamp(min=1)
        xy, _, present = values.split([2, 2, 1], -2)
        both_present = (present @ self.pairs.abs() - 1).clamp(min=0)
        offsets = xy @ self.pairs
        bearings = offsets * both_present / ((offsets * offsets).sum(-2, keepdim=True) + _SOFTENING).sqrt()
        values = values * values.new_tensor(_POINT_GAINS)
        context = view.context.flatten(0, 1)[:, None] * values.new_tensor(_CONTEXT_GAINS)
        halves = torch.cat([values.flatten(-2), bearings.flatten(-2), context], -1)
        return list(halves.flatten(1).split([DESCRIPTOR_SIZE] * 2, 1))
