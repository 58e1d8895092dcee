"""Muon for the hidden weight matrices, AdamW for the rest.

`torch.optim.Muon` takes only single matrices. An ensemble's weights are stacks of them, and stacking the refiner's too
makes the step several times cheaper on one core.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.93
_WEIGHT_DECAY = 0.03
_SMALLEST_HIDDEN = 32  # rows and columns of a matrix that Muon takes
_ADAM_BETAS = (0.9, 0.98)
_ADAM_RATE_DIVISOR = 5
_ADAM_STEP_RMS = 0.2  # Muon's steps are scaled to this, so that one rate suits both
_LARGEST_GRADIENT_NORM = 1.0
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)  # Muon's own
_NEWTON_SCHULZ_STEPS = 5


class MuonWithAdam:
    def __init__(self, module: nn.Module, low_precision: bool) -> None:
        self._dtype = torch.bfloat16 if low_precision else torch.float32
        self._parameters = list(module.parameters())
        stacks: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        others: list[nn.Parameter] = []
        for name, parameter in module.named_parameters():
            is_large_matrix = parameter.ndim > 1 and min(parameter.shape[-2:]) >= _SMALLEST_HIDDEN
            is_hidden = is_large_matrix and not name.startswith("head")
            (stacks[parameter.shape] if is_hidden else others).append(parameter)
        self._stacks = list(stacks.values())
        self._momenta = [torch.zeros_like(torch.stack(list(stack))) for stack in self._stacks]
        self._adam = torch.optim.AdamW(others, betas=_ADAM_BETAS, weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the gradients, then clear them."""
        nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT_NORM)
        self._adam.param_groups[0]["lr"] = rate / _ADAM_RATE_DIVISOR
        self._adam.step()
        for stack, momentum in zip(self._stacks, self._momenta, strict=True):
            gradient = torch.stack([parameter.grad for parameter in stack if parameter.grad is not None])
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            updates = _orthogonalise(gradient.lerp_(momentum, _MOMENTUM).to(self._dtype))
            for parameter, update in zip(stack, updates, strict=True):
                size = _ADAM_STEP_RMS * max(parameter.shape[-2:]) ** 0.5
                parameter.mul_(1 - rate * _WEIGHT_DECAY).add_(update, alpha=-rate * size)
        for parameter in self._parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for momentum, saved in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(saved)
        self._adam.load_state_dict(state["adam"])


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Push every singular value of (…, rows, columns) towards one, by Newton-Schulz iteration."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return _orthogonalise(matrices.mT).mT
    x = matrices.flatten(0, -3)
    x = x / (x.norm(dim=(-1, -2), keepdim=True) + 1e-12)
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.view(matrices.shape)
