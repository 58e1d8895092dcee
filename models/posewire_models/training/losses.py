"""What training minimises. Terms are in metres, or weighted to count like metres."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from posewire_models import inputs
from posewire_models.training.data.filming import LifterBatch
from posewire_models.training.network.body import LIMB_JOINTS, BodyPrediction
from posewire_protocol.skeleton import JOINTS, pair

JointPairs = Sequence[tuple[int, int]]

PENALISED = [(pair("UpperArm")[0], pair("UpperArm")[1]), *zip(pair("LowerLeg"), pair("Foot"), strict=True)]
_SCORED = [*LIMB_JOINTS, JOINTS.index("Head"), *pair("Toes")]
_HEAD = _SCORED.index(JOINTS.index("Head"))
_FEWEST_POINTS = 4  # in a frame that counts; the tracker gives the lifter no fewer

# Each term's weight, beside 1 for MPJPE.
_DISTANCES_WEIGHT = 1.2
_ROTATIONS_WEIGHT = 0.06
_PROPORTIONS_WEIGHT = 0.05
_ROOT_WEIGHT = 0.15  # for metres across the line of sight, and for the fraction of the distance along it
_UP_WEIGHT = 0.08
_VELOCITY_WEIGHT = 0.025
_CONTACTS_WEIGHT = 0.02
_FROM_HEAD_WEIGHT = 0.7
_JITTER_WEIGHT = 0.7  # at the usual frame rate; it grows with the rate, within the range below
_USUAL_FPS = 30
_JITTER_GAIN_RANGE = (0.3, 2)


def loss(body: BodyPrediction, batch: LifterBatch, alpha: float) -> Tensor:
    """MPJPE, plus `alpha` times the proportions penalty, plus terms for everything else that the lifter gives."""
    counts = ((batch.points[..., 2] > 0).sum(-1) >= _FEWEST_POINTS).float()
    error = (body.joints - batch.joints)[..., _SCORED, :]
    contacts_error = functional.binary_cross_entropy_with_logits(body.contacts, batch.contacts, reduction="none")
    per_frame = (
        _length(error).mean(-1)
        + alpha * proportions_penalty(body.joints, batch.joints, PENALISED)
        + _DISTANCES_WEIGHT * (_limb_distances(body.joints) - _limb_distances(batch.joints)).abs().mean(-1)
        + _ROTATIONS_WEIGHT * _length((body.rotations - batch.rotations).flatten(-2)).mean(-1)
        + _PROPORTIONS_WEIGHT * (body.proportions - batch.proportions).abs().mean(-1)
        + _ROOT_WEIGHT * _root_error(body.root, batch.root)
        + _UP_WEIGHT * _length(body.up - batch.up)
        + _VELOCITY_WEIGHT * _length(body.velocity - batch.velocity)
        + _CONTACTS_WEIGHT * contacts_error.mean(-1)
    )
    total = (per_frame * counts).mean()
    if error.shape[1] > 2:  # the refiner's sequences
        wears_headset = batch.devices[..., 0, 0] > 0  # and then the body hangs from its head
        from_head = _length(error - error[..., _HEAD, None, :]).mean(-1)
        total = total + _FROM_HEAD_WEIGHT * (from_head * counts * wears_headset).mean()
        total = total + _JITTER_WEIGHT * _jitter(error, batch.context[..., inputs.TIME_STEP], counts)
    return total


def proportions_penalty(joints: Tensor, truth: Tensor, pairs: JointPairs) -> Tensor:
    """After Marusov et al., whose `pairs` are the shoulders and both shins: their distances' mean squared error."""
    starts, ends = map(list, zip(*pairs, strict=True))
    predicted, true = ((body[..., starts, :] - body[..., ends, :]).norm(dim=-1) for body in (joints, truth))
    return (predicted - true).square().mean(-1)


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-6).sqrt()  # smooth within a millimetre of zero


def _limb_distances(joints: Tensor) -> Tensor:
    """Between all limb joints, which no rotation of the whole body changes. Smooth within a centimetre of zero."""
    limbs = joints[..., LIMB_JOINTS, :].mT
    return ((limbs[..., :, None] - limbs[..., None, :]).square().sum(-3) + 1e-4).sqrt().flatten(-2)


def _root_error(root: Tensor, truth: Tensor) -> Tensor:
    distance = _length(truth)
    error = root - truth
    along_sight = (error * truth).sum(-1) / distance
    across_sight = _length(error - truth * (along_sight / distance)[..., None])
    return across_sight + along_sight.abs() / distance


def _jitter(error: Tensor, step_s: Tensor, counts: Tensor) -> Tensor:
    """The first and second differences of the error from frame to frame, which is what users see."""
    weight = (1 / (_USUAL_FPS * step_s[:, 1:])).clamp(*_JITTER_GAIN_RANGE) * counts[:, 1:] * counts[:, :-1]
    first = torch.diff(error, dim=1)
    second = torch.diff(first, dim=1)
    return (_length(first).mean(-1) * weight).mean() + (_length(second).mean(-1) * weight[:, 1:]).mean()
