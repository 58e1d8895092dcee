"""MocapNET's encoders: one self-normalising network for each BVH channel, all of a half's run as batched products."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_HIDDEN_LAYERS = 3


def width_for(parameters: int, inputs: int) -> int:
    """The hidden width that gives one encoder this many parameters. This is the job of the paper's λ."""
    # The count is a quadratic in the width, with these coefficients.
    square = _HIDDEN_LAYERS - 1
    linear = inputs + _HIDDEN_LAYERS + 1
    return round((math.sqrt(linear**2 + 4 * square * parameters) - linear) / (2 * square))


class ChannelEncoders(nn.Module):
    def __init__(self, count: int, inputs: int, parameters: int) -> None:
        super().__init__()
        shapes = list(pairwise([inputs, *[width_for(parameters, inputs)] * _HIDDEN_LAYERS, 1]))
        # LeCun's initialisation, which SELU needs, and a last layer that starts near zero.
        self.weights = nn.ParameterList(
            torch.randn(count, fan_in, fan_out) * (fan_in**-0.5 if fan_out > 1 else 0.1 / fan_in)
            for fan_in, fan_out in shapes
        )
        self.biases = nn.ParameterList(torch.zeros(count, 1, fan_out) for _, fan_out in shapes)

    def forward(self, features: Tensor) -> Tensor:
        """(rows, inputs) to (rows, count)."""
        hidden = features.expand(len(self.weights[0]), -1, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = torch.baddbmm(bias, functional.selu(hidden) if layer else hidden, weight)
        return hidden[..., 0].T.float()
