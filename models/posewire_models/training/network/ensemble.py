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

_UPPER_JOINTS = JOINTS.index("LeftUpperLeg") - 1  # all between the hips and the legs
_EXTRA_ENCODERS = 4  # root and velocity, up, contacts and proportions; all but one go with the lower body


class Encoders(nn.Module):
    """Independent two-layer networks on one shared input."""

    def __init__(self, count: int, size: int, width: int) -> None:
        super().__init__()
        shapes = [(size, width), (width, width), (width, 6)]
        gains = (1, 1, 0.1)
        self.weights = nn.ParameterList(
            gain * torch.randn(count, i, o) / i**0.5 for (i, o), gain in zip(shapes, gains, strict=True)
        )
        self.biases = nn.ParameterList(torch.zeros(count, 1, o) for _, o in shapes)

    def forward(self, features: Tensor) -> Tensor:
        """(rows, size) to (rows, 6 × count)."""
        first, second, last = self.weights
        hidden = features @ first.transpose(0, 1).flatten(1) + self.biases[0].flatten().to(features.dtype)
        hidden = functional.silu(hidden).unflatten(1, (len(first), -1)).transpose(0, 1)
        hidden = hidden + functional.silu(hidden @ second + self.biases[1].to(features.dtype))
        return ((hidden @ last).float() + self.biases[2]).transpose(0, 1).flatten(1)


class Half(nn.Module):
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
        self.components.copy_(directions[:count].T * unit(deviation**0.35) * count**0.5 / deviation)

    def reduce(self, descriptors: Tensor) -> Tensor:
        return (descriptors - self.mean) @ self.components


class Ensemble(nn.Module):
    def __init__(self, components: int, width: int) -> None:
        super().__init__()
        self.describe = Descriptor()
        self.upper = Half(_UPPER_JOINTS + 1, components, width)
        self.lower = Half(len(JOINTS) - _UPPER_JOINTS + _EXTRA_ENCODERS - 1, components, width)

    def fit_pca(self, points: Tensor, view: View) -> None:
        for half, descriptors in zip((self.upper, self.lower), self.describe(points, view), strict=True):
            half.fit_pca(descriptors)

    def forward(self, points: Tensor, view: View, low_precision: bool = False) -> tuple[Tensor, Tensor]:
        """Raw numbers for the body and for its proportions, each frame on its own."""
        outputs = []
        for half, descriptors in zip((self.upper, self.lower), self.describe(points, view), strict=True):
            features = half.reduce(descriptors)
            with torch.autocast(points.device.type, torch.bfloat16, enabled=low_precision):
                raw = half.encoders(features.bfloat16() if low_precision else features)
            outputs.append(raw.unflatten(0, points.shape[:2]))
        upper, upper_proportions = outputs[0].split([6 * _UPPER_JOINTS, 6], -1)
        rest = sum(RAW_SIZES) - 6 * (_UPPER_JOINTS + 1)
        hips, lower, lower_proportions = outputs[1].split([6, rest, outputs[1].shape[-1] - 6 - rest], -1)
        arms = PROPORTIONS.index("hips")  # proportions before this one belong to the upper body
        proportions = torch.cat([upper_proportions[..., :arms], lower_proportions[..., : len(PROPORTIONS) - arms]], -1)
        return torch.cat([hips, upper, lower], -1), proportions
