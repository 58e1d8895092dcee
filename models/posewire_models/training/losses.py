"""What training minimises. Terms are in metres, or weighted to count like metres."""

import torch
from torch import Tensor
from torch.nn import functional

from posewire_models import inputs
from posewire_models.training.measures import proportions_penalty
from posewire_models.training.network.body import LIMB_JOINTS, Body
from posewire_protocol.skeleton import JOINTS, pair

Batch = dict[str, Tensor]

_SCORED = [*LIMB_JOINTS, JOINTS.index("Head"), *pair("Toes")]
_HEAD = _SCORED.index(JOINTS.index("Head"))
PENALISED = [(pair("UpperArm")[0], pair("UpperArm")[1]), *zip(pair("LowerLeg"), pair("Foot"), strict=True)]


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-6).sqrt()  # smooth within a millimetre of zero


def _spans(joints: Tensor) -> Tensor:
    """Distances between all limb joints, which no turn of the whole body changes."""
    limbs = joints[..., LIMB_JOINTS, :].mT
    return ((limbs[..., :, None] - limbs[..., None, :]).square().sum(-3) + 1e-4).sqrt().flatten(-2)


def loss(body: Body, batch: Batch, alpha: float) -> Tensor:
    """MPJPE, plus `alpha` times the proportions penalty, plus terms for everything else that the lifter gives."""
    usable = ((batch["points"][..., 2] > 0).sum(-1) >= 4).float()
    error = (body.joints - batch["joints"])[..., _SCORED, :]
    distance = _length(batch["root"])
    root_error = body.root - batch["root"]
    depth_error = (root_error * batch["root"]).sum(-1) / distance
    per_frame = (
        _length(error).mean(-1)
        + alpha * proportions_penalty(body.joints, batch["joints"], PENALISED)
        + 1.2 * (_spans(body.joints) - _spans(batch["joints"])).abs().mean(-1)
        + 0.06 * _length((body.rotations - batch["rotations"]).flatten(-2)).mean(-1)
        + 0.05 * (body.proportions - batch["proportions"]).abs().mean(-1)
        + 0.15 * _length(root_error - batch["root"] * (depth_error / distance)[..., None])
        + 0.15 * depth_error.abs() / distance
        + 0.08 * _length(body.up - batch["up"])
        + 0.025 * _length(body.velocity - batch["velocity"])
        + 0.02
        * functional.binary_cross_entropy_with_logits(body.contacts, batch["contacts"], reduction="none").mean(-1)
    )
    total = (per_frame * usable).mean()
    if error.shape[1] > 2:  # the refiner's sequences
        wears_headset = batch["devices"][..., 0, 0] > 0  # and then the body hangs from its head
        total = total + 0.7 * (_length(error - error[..., _HEAD, None, :]).mean(-1) * usable * wears_headset).mean()
        # Errors that change from frame to frame are what users see as jitter.
        weight = (1 / (30 * batch["context"][:, 1:, inputs.TIME_STEP])).clamp(0.3, 2) * usable[:, 1:] * usable[:, :-1]
        change = torch.diff(error, dim=1)
        total = total + 0.7 * (_length(change).mean(-1) * weight).mean()
        total = total + 0.7 * (_length(torch.diff(change, dim=1)).mean(-1) * weight[:, 1:]).mean()
    return total
