"""Marusov et al.'s loss on Human3.6M's joints, and the errors that are reported beside it."""

from itertools import pairwise

import torch
from torch import Tensor

from posewire_models.poseformer import JOINT_LAYOUT
from posewire_models.training import measures
from posewire_protocol.layouts import LAYOUTS


def _spans(*chains: str) -> measures.Spans:
    return [span for chain in chains for span in pairwise(map(LAYOUTS[JOINT_LAYOUT].index, chain.split()))]


_PENALISED = _spans("left_shoulder right_shoulder", "left_knee left_ankle", "right_knee right_ankle")
_LIMBS = ("pelvis *_hip *_knee *_ankle", "neck *_shoulder *_elbow *_wrist")
_BONES = _spans(
    "pelvis spine neck nose head_top", *(c.replace("*", side) for c in _LIMBS for side in ("left", "right"))
)


def loss(joints: Tensor, truth: Tensor, alpha: float) -> Tensor:
    """MPJPE plus `alpha` times the proportions penalty, in metres."""
    penalty = measures.proportions_penalty(joints, truth, _PENALISED)
    return (measures.mean_error(joints, truth) + alpha * penalty).mean()


@torch.no_grad()
def errors_mm(joints: Tensor, truth: Tensor) -> dict[str, float]:
    errors = {
        "mpjpe": measures.mean_error(joints, truth),
        "p_mpjpe": measures.aligned_error(joints, truth),
        "bones": measures.length_errors(joints, truth, _BONES).abs(),
        "penalised": measures.length_errors(joints, truth, _PENALISED).abs(),
    }
    return {name: round(1000 * error.mean().item(), 2) for name, error in errors.items()}
