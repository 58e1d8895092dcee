"""Pre-norm transformer blocks: one across joints, and a causal one across frames that caches its keys and values."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class AttentionBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.mlp_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.expand = nn.Linear(width, 2 * width)
        self.contract = nn.Linear(2 * width, width)
        for layer in (self.merge, self.contract):  # small, so that a new block starts near the identity
            nn.init.normal_(layer.weight, std=0.1 / layer.in_features**0.5)

    def forward(
        self, tokens: Tensor, bias: Tensor | None = None, cached: Sequence[Tensor] = ()
    ) -> tuple[Tensor, list[Tensor]]:
        """Update (batch, tokens, width), which also attend to `cached` keys and values. Returns their own too.

        Keys and values are each (batch, heads, tokens, width / heads).
        """
        parts = self.query_key_value(self.attention_norm(tokens)).unflatten(-1, (3 * self.heads, -1)).transpose(1, 2)
        query, *new = parts.split([self.heads] * 3, 1)
        key, value = (torch.cat(both, 2) for both in zip(cached, new, strict=True)) if cached else new
        scores = query @ key.mT * query.shape[-1] ** -0.5
        weights = (scores if bias is None else scores + bias).softmax(-1)
        tokens = tokens + self.merge((weights.to(value.dtype) @ value).transpose(1, 2).flatten(2))
        return tokens + self.contract(functional.silu(self.expand(self.mlp_norm(tokens)))), new
