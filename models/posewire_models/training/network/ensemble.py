"""MocapNET's ensembles, after Qammaz and Argyros: NSRM descriptors, cut down by PCA, into many small encoders.

The upper and the lower body each have one. Every encoder gives six numbers, usually one joint's rotation, and all of a
half's encoders run as one batched product.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from posewire_models.training.network.body import RAW_SIZES
from posewire_models.training.network.descriptor import DESCRIPTOR_SIZE, Descriptor
from posewire_models.training.network.view import View, unit
from posewire_protocol.skeleton import JOINTS, PROPORTIONS

_OUTPUTS = 6  # of each encoder
_UPPER_JOINTS = JOINTS.index("LeftUpperLeg") - 1  # all between the hips and the legs
_UPPER_PROPORTIONS = PROPORTIONS.index("hips")  # those before this one
_UPPER_ENCODERS = _UPPER_JOINTS + 1  # one more gives its proportions
_LOWER_ENCODERS = len(JOINTS) - _UPPER_JOINTS + 3  # for the root, its velocity, up, contacts and proportions
_INITIAL_GAINS = (1, 1, 0.1)  # of each layer; the small last one starts near the rest pose
_KEPT_DEVIATION_EXPONENT = 0.35  # 0 would whiten the components, and 1 leave them as they are


class Encoders(nn.Module):
    """Independent two-layer networks on one input."""

    def __init__(self, count: int, size: int, width: int) -> None:
        super().__init__()
        shapes = [(size, width), (width, width), (width, _OUTPUTS)]
        self.weights = nn.ParameterList(
            gain * torch.randn(count, fan_in, fan_out) / fan_in**0.5
            for (fan_in, fan_out), gain in zip(shapes, _INITIAL_GAINS, strict=True)
        )
        self.biases = nn.ParameterList(torch.zeros(count, 1, fan_out) for _, fan_out in shapes)

    def forward(self, features: Tensor) -> Tensor:
        """(rows, size) to (rows, 6 × count)."""
        first, second, last = self.weights
        hidden = features @ first.transpose(0, 1).flatten(1) + self.biases[0].flatten().to(features.dtype)
        hidden = functional.silu(hidden).unflatten(1, (len(first), -1)).transpose(0, 1)
        hidden = hidden + functional.silu(hidden @ second + self.biases[1].to(features.dtype))
        return ((hidden @ last).float() + self.biases[2]).transpose(0, 1).flatten(1)


class HalfEnsemble(nn.Module):
    """One half of the body: its PCA and its encoders."""

    mean: Tensor
    components: Tensor

    def __init__(self, encoders: int, components: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(DESCRIPTOR_SIZE))
        self.register_buffer("components", torch.randn(DESCRIPTOR_SIZE, components) / DESCRIPTOR_SIZE**0.5)
        self.encoders = Encoders(encoders, components, width)

    def fit_pca(self, descriptors: Tensor) -> None:
        """Keep the leading components of (rows, size), found by full SVD and partly whitened."""
        self.mean.copy_(descriptors.mean(0))
        _, values, directions = torch.linalg.svd(descriptors - self.mean, full_matrices=False)
        count = self.components.shape[1]
        deviation = values[:count] / len(descriptors) ** 0.5 + 1e-3
        self.components.copy_(directions[:count].T * unit(deviation**_KEPT_DEVIATION_EXPONENT) * count**0.5 / deviation)

    def forward(self, descriptors: Tensor, low_precision: bool) -> Tensor:
        features = (descriptors - self.mean) @ self.components
        with torch.autocast(descriptors.device.type, torch.bfloat16, enabled=low_precision):
            return self.encoders(features.bfloat16() if low_precision else features)


class Ensemble(nn.Module):
    def __init__(self, components: int, width: int) -> None:
        super().__init__()
        self.describe = Descriptor()
        self.upper = HalfEnsemble(_UPPER_ENCODERS, components, width)
        self.lower = HalfEnsemble(_LOWER_ENCODERS, components, width)

    def fit_pca(self, points: Tensor, view: View) -> None:
        upper, lower = self.describe(points, view)
        self.upper.fit_pca(upper)
        self.lower.fit_pca(lower)

    def forward(self, points: Tensor, view: View, low_precision: bool = False) -> tuple[Tensor, Tensor]:
        """Raw numbers for the body and for its proportions, each frame on its own."""
        upper, lower = self.describe(points, view)
        upper = self.upper(upper, low_precision).unflatten(0, points.shape[:2])
        lower = self.lower(lower, low_precision).unflatten(0, points.shape[:2])

        upper_joints, upper_proportions = upper.split([_OUTPUTS * _UPPER_JOINTS, _OUTPUTS], -1)
        remaining = sum(RAW_SIZES) - _OUTPUTS * (_UPPER_JOINTS + 1)  # the legs, and all that is no rotation
        spare = _OUTPUTS * (_LOWER_ENCODERS - 1) - remaining
        hips, legs_and_others, lower_proportions = lower.split([_OUTPUTS, remaining, spare], -1)
        proportions = [
            upper_proportions[..., :_UPPER_PROPORTIONS],
            lower_proportions[..., : len(PROPORTIONS) - _UPPER_PROPORTIONS],
        ]
        return torch.cat([hips, upper_joints, legs_and_others], -1), torch.cat(proportions, -1)
