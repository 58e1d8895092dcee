"""Errors between predicted and true joint positions (…, joints, 3), for any set of joints. All are per frame."""

from collections.abc import Sequence

import torch
from torch import Tensor

Spans = Sequence[tuple[int, int]]


def mean_error(joints: Tensor, truth: Tensor) -> Tensor:
    """MPJPE."""
    return (joints - truth).norm(dim=-1).mean(-1)


def aligned_error(joints: Tensor, truth: Tensor) -> Tensor:
    """P-MPJPE: the error left after the best rotation, scale and shift."""
    got, want = joints - joints.mean(-2, True), truth - truth.mean(-2, True)
    u, s, vt = torch.linalg.svd(got.mT @ want)
    flip = torch.ones_like(s)
    flip[..., 2] = torch.linalg.det(u @ vt).sign()
    scale = (s * flip).sum(-1) / got.square().sum((-1, -2))
    return mean_error(scale[..., None, None] * got @ (u * flip[..., None, :]) @ vt, want)


def length_errors(joints: Tensor, truth: Tensor, spans: Spans) -> Tensor:
    """(…, spans): how much too far apart each pair of joints is."""
    starts, ends = (list(side) for side in zip(*spans, strict=True))
    got, want = ((body[..., starts, :] - body[..., ends, :]).norm(dim=-1) for body in (joints, truth))
    return got - want


def proportions_penalty(joints: Tensor, truth: Tensor, spans: Spans) -> Tensor:
    """After Marusov et al., whose `spans` are the shoulders' width and both shins: their mean squared error."""
    return length_errors(joints, truth, spans).square().mean(-1)
