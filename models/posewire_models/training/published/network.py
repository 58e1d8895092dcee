"""Transformer blocks across each frame's joints, then across the frames, then the centre frame's joints."""

from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

JOINTS = 17
_NORM_EPSILON = 1e-6


@dataclass(frozen=True)
class PoseFormerShape:
    """The defaults are the published ones, with 9.6M parameters."""

    frames: int
    width: int = 32  # of one joint's token
    blocks: int = 4  # across joints, and as many across frames
    heads: int = 8
    drop_path: float = 0.1  # stochastic depth: the chance that training drops a branch of the last block


class _PoseFormerBlock(nn.Module):
    """Unlike the refiner's, this has GELU and stochastic depth, and keeps no past."""

    def __init__(self, width: int, heads: int, drop_path: float) -> None:
        super().__init__()
        self.heads = heads
        self.drop_path = drop_path
        self.query_key_value = nn.Sequential(nn.LayerNorm(width, _NORM_EPSILON), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width, _NORM_EPSILON), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.query_key_value(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = ((query @ key.mT * query.shape[-1] ** -0.5).softmax(-1) @ value).transpose(1, 2).flatten(2)
        tokens = tokens + self._unless_dropped(self.merge(attended))
        return tokens + self._unless_dropped(self.mlp(tokens))

    def _unless_dropped(self, branch: Tensor) -> Tensor:
        if not (self.training and self.drop_path):
            return branch
        return branch * functional.dropout(torch.ones_like(branch[:, :1, :1]), self.drop_path)


class _Transformer(nn.Module):
    def __init__(self, tokens: int, width: int, shape: PoseFormerShape) -> None:
        super().__init__()
        self.position = nn.Parameter(0.02 * torch.randn(tokens, width))
        chances = torch.linspace(0, shape.drop_path, shape.blocks).tolist()
        self.blocks = nn.Sequential(
            *(_PoseFormerBlock(width, shape.heads, p) for p in chances), nn.LayerNorm(width, _NORM_EPSILON)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.blocks(tokens + self.position)


class PoseFormerNetwork(nn.Module):
    def __init__(self, shape: PoseFormerShape) -> None:
        super().__init__()
        self.shape = shape
        frame_width = JOINTS * shape.width
        self.embed = nn.Linear(2, shape.width)
        self.spatial = _Transformer(JOINTS, shape.width, shape)
        self.temporal = _Transformer(shape.frames, frame_width, shape)
        self.frame_weights = nn.Parameter(torch.full((shape.frames, 1), 1 / shape.frames))
        self.head = nn.Sequential(nn.LayerNorm(frame_width), nn.Linear(frame_width, 3 * JOINTS))

    def forward(self, points: Tensor, low_precision: bool = False) -> Tensor:
        """Normalised points (batch, frames, 17, 2) to the centre frame's joints (batch, 17, 3)."""
        tokens = self.spatial(self.embed(points.flatten(0, 1)))  # too narrow to gain from bfloat16
        with torch.autocast(points.device.type, torch.bfloat16) if low_precision else nullcontext():
            tokens = self.temporal(tokens.reshape(-1, self.shape.frames, JOINTS * self.shape.width))
        return self.head((tokens * self.frame_weights).sum(1)).unflatten(-1, (JOINTS, 3))
