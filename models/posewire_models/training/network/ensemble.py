"""MocapNET's ensembles, after Qammaz and Argyros: NSRM descriptors, cut down by PCA, into many small encoders.

The upper and the lower body each have one. Every encoder gives six numbers, usually one joint's rotation, and all of a
half's encoders run as one batched product. Bearings go in as sine and cosine, since angles that wrap learn badly.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from posewire_models.inputs import POINTS
from posewire_models.training.network.body import RAW_SIZES
from posewire_models.training.network.view import CONTEXT_FEATURES, View, unit
from posewire_protocol.skeleton import JOINTS, PROPORTIONS


def _both(*parts: str) -> list[str]:
    return ["+".join(f"{side}_{point}" for point in part.split("+")) for part in parts for side in ("left", "right")]


# Seventeen points a half, as in the paper. "a+b" is the middle of whichever of a and b are present.
_UPPER = [*_both("shoulder", "elbow", "wrist", "hip", "ear", "index", "pinky"), "nose", "left_eye+right_eye+head_top"]
_UPPER += ["left_knee+right_knee"]
_LOWER = [*_both("hip", "knee", "ankle", "heel", "big_toe", "shoulder", "ear+eye"), "nose", "left_hip+right_hip"]
_LOWER += ["left_shoulder+right_shoulder+neck"]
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
    """One half of the body: its descriptor, its PCA and its encoders."""

    mix: Tensor
    pairs: Tensor
    mean: Tensor
    components: Tensor

    def __init__(self, points: list[str], encoders: int, components: int, width: int) -> None:
        super().__init__()
        mix = torch.tensor([[float(name in point.split("+")) for point in points] for name in POINTS])
        eye = torch.eye(len(points))
        pairs = torch.stack([eye[b] - eye[a] for a, b in itertools.combinations(range(len(points)), 2)], 1)
        self.register_buffer("mix", mix, persistent=False)
        self.register_buffer("pairs", pairs, persistent=False)
        size = 5 * len(points) + 2 * pairs.shape[1] + CONTEXT_FEATURES
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("components", torch.randn(size, components) / size**0.5)
        self.encoders = Encoders(encoders, components, width)

    def describe(self, points: Tensor, view: View) -> Tensor:
        """The half's points, and the NSRM matrix: the bearing from each to each other one."""
        values = torch.cat([view.xy, points[..., 2:] * view.present, view.present], -1).mT @ self.mix
        values = values / values[..., 4:, :].clamp(min=1)
        xy, _, present = values.split([2, 2, 1], -2)
        both = (present @ self.pairs.abs() - 1).clamp(min=0)
        gaps = xy @ self.pairs
        bearings = gaps * both / ((gaps * gaps).sum(-2, keepdim=True) + 0.003).sqrt()  # soft where points meet
        # PCA keeps what varies most, so the few direct numbers are weighted up against the many bearings.
        values = values * values.new_tensor([[6.0], [6.0], [1.0], [8.0], [2.0]])
        return torch.cat([values.flatten(-2), bearings.flatten(-2), 4 * view.context], -1)

    def fit_pca(self, descriptors: Tensor) -> None:
        """Keep the leading components of (rows, size), found by full SVD and partly whitened."""
        self.mean.copy_(descriptors.mean(0))
        _, values, directions = torch.linalg.svd(descriptors - self.mean, full_matrices=False)
        count = self.components.shape[1]
        deviation = values[:count] / len(descriptors) ** 0.5 + 1e-3
        self.components.copy_(directions[:count].T * unit(deviation**0.35) * count**0.5 / deviation)

    def reduce(self, points: Tensor, view: View) -> Tensor:
        return (self.describe(points, view) - self.mean) @ self.components


class Ensemble(nn.Module):
    def __init__(self, components: int, width: int) -> None:
        super().__init__()
        self.upper = Half(_UPPER, _UPPER_JOINTS + 1, components, width)
        self.lower = Half(_LOWER, len(JOINTS) - _UPPER_JOINTS + _EXTRA_ENCODERS - 1, components, width)

    def forward(self, points: Tensor, view: View, low_precision: bool = False) -> tuple[Tensor, Tensor]:
        """Raw numbers for the body and for its proportions, each frame on its own."""
        outputs = []
        for half in (self.upper, self.lower):
            features = half.reduce(points, view).flatten(0, 1)
            with torch.autocast(points.device.type, torch.bfloat16, enabled=low_precision):
                raw = half.encoders(features.bfloat16() if low_precision else features)
            outputs.append(raw.unflatten(0, points.shape[:2]))
        upper, upper_proportions = outputs[0].split([6 * _UPPER_JOINTS, 6], -1)
        rest = sum(RAW_SIZES) - 6 * (_UPPER_JOINTS + 1)
        hips, lower, lower_proportions = outputs[1].split([6, rest, outputs[1].shape[-1] - 6 - rest], -1)
        arms = PROPORTIONS.index("hips")  # proportions before this one belong to the upper body
        proportions = torch.cat([upper_proportions[..., :arms], lower_proportions[..., : len(PROPORTIONS) - arms]], -1)
        return torch.cat([hips, upper, lower], -1), proportions
