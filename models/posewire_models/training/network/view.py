"""The canonical view: rotate the camera to look straight at the person, and scale them to one size.

After that the lens, the picture's shape and the person's place in it no longer matter.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from posewire_models import inputs
from posewire_models.inputs import POINTS

# A cross product as matrices: the six components that each side gives, and how their products add up.
_AXES = np.eye(3)
_CROSS = _AXES[:, [1, 2, 0, 2, 0, 1]], _AXES[:, [2, 0, 1, 1, 2, 0]], np.vstack([_AXES, -_AXES])

# How much each point counts in aiming and scaling the view. Those that most layouts lack hardly move it.
_FACE_WEIGHT = 0.25
_LIMB_WEIGHT = 1.0
_OTHER_WEIGHT = 0.02
_SMALLEST_SCALE = 0.005  # a body some 90 m away
_NEAREST_DEPTH = 0.1  # of a ray, which keeps one at right angles to the view finite


def unit(vectors: Tensor) -> Tensor:
    # Divisors are clamped throughout, since the ONNX optimiser drops the addition of a tiny constant.
    return vectors / torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp(min=1e-9)


def orthonormal(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Gram-Schmidt: the first direction, what is left of the second, and their cross product."""
    first = unit(first)
    second = unit(second - first * (first * second).sum(-1, keepdim=True))
    left, right, signs = (first.new_tensor(matrix) for matrix in _CROSS)  # this exports as the fewest operators
    return first, second, ((first @ left) * (second @ right)) @ signs


class View(NamedTuple):
    axes: Tensor  # (…, 3, 3): the view's x, y and z as columns, in the camera's frame
    scale: Tensor  # (…, 1, 1): the points' spread on the plane one unit ahead
    rays: Tensor  # (…, 27, 3) in the camera's frame, zero where missing
    xy: Tensor  # (…, 27, 2) canonical, zero where missing
    present: Tensor  # (…, 27, 1)
    context: Tensor  # (…, CONTEXT_FEATURES)


CONTEXT_FEATURES = 8


def project(rays: Tensor, axes: Tensor) -> Tensor:
    xy, z = (rays @ axes).split([2, 1], -1)
    return xy / (-z).clamp(min=_NEAREST_DEPTH)


class CanonicalView(nn.Module):
    weight: Tensor

    def __init__(self) -> None:
        super().__init__()
        weight = torch.full((len(POINTS), 1), _OTHER_WEIGHT)
        weight[: POINTS.index("left_shoulder")] = _FACE_WEIGHT
        weight[POINTS.index("left_shoulder") : POINTS.index("right_ankle") + 1] = _LIMB_WEIGHT
        self.register_buffer("weight", weight, persistent=False)

    def forward(self, points: Tensor, context: Tensor) -> View:
        present = (points[..., 2:3] > 0).float()
        rays = torch.cat([points[..., :2], -torch.ones_like(present)], -1) * present
        weight = present * self.weight
        weight = weight / weight.sum(-2, keepdim=True).clamp(min=1e-9)
        back = -(unit(rays) * weight).sum(-2) + points.new_tensor([0, 0, 1e-6])
        hint = context[..., inputs.UP_HINT]
        z, y, minus_x = orthonormal(back, hint)
        axes = torch.cat([-minus_x, y, z], -1).unflatten(-1, (3, 3)).mT
        xy = project(rays, axes)
        scale = (xy.square() * weight).sum((-1, -2), keepdim=True).sqrt().clamp(min=_SMALLEST_SCALE)
        features = [  # each at about unit size
            3 * (hint * z).sum(-1, keepdim=True),  # how far the view looks down
            5 * scale[..., 0],  # how strong the perspective is
            context[..., inputs.UP_IS_MEASURED : inputs.TIME_STEP],
            2 * z[..., :2],  # where in the picture the person is
        ]
        return View(axes, scale, rays, xy / scale, present, torch.cat(features, -1))
