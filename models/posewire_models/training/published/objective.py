"""Marusov et al.'s loss on Human3.6M's joints, and the errors that are reported beside it."""

from itertools import pairwise

from torch import Tensor

from posewire_models import pose_errors
from posewire_models.poseformer import JOINT_LAYOUT
from posewire_models.training.losses import JointPairs, proportions_penalty
from posewire_protocol.layouts import LAYOUTS


def _pairs_along(*chains: str) -> JointPairs:
    return [pair for chain in chains for pair in pairwise(map(LAYOUTS[JOINT_LAYOUT].index, chain.split()))]


_PENALISED = _pairs_along("left_shoulder right_shoulder", "left_knee left_ankle", "right_knee right_ankle")
_BONES = _pairs_along(
    "pelvis spine neck nose head_top",
    "pelvis left_hip left_knee left_ankle",
    "pelvis right_hip right_knee right_ankle",
    "neck left_shoulder left_elbow left_wrist",
    "neck right_shoulder right_elbow right_wrist",
)


def loss(joints: Tensor, truth: Tensor, alpha: float) -> Tensor:
    """MPJPE plus `alpha` times the proportions penalty, in metres."""
    mpjpe = (joints - truth).norm(dim=-1).mean(-1)
    return (mpjpe + alpha * proportions_penalty(joints, truth, _PENALISED)).mean()


def errors_mm(joints: Tensor, truth: Tensor) -> dict[str, float]:
    predicted, true = (tensor.detach().cpu().numpy() for tensor in (joints, truth))
    errors = {
        "mpjpe": pose_errors.distances(predicted, true),
        "p_mpjpe": pose_errors.distances(pose_errors.aligned(predicted, true), true),
        "bones": pose_errors.bone_errors(predicted, true, _BONES),
        "penalised": pose_errors.bone_errors(predicted, true, _PENALISED),
    }
    return {name: round(1000 * float(error.mean()), 2) for name, error in errors.items()}
