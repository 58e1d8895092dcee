"""PoseFormer (Zheng et al.) made causal: attention across a frame's joints, then across the frames before it.

The same code runs a whole sequence in training and one frame at a time when serving; `Past` carries what the next
call needs.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from posewire_models import inputs
from posewire_models.inputs import POINTS
from posewire_models.training.network.attention import Block
from posewire_models.training.network.body import RAW_SIZES
from posewire_models.training.network.misfit import GAPS, MISFIT_FEATURES, Misfit
from posewire_models.training.network.view import CONTEXT_FEATURES, View, project
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, SIDES

WINDOW = 15  # past frames that each temporal block sees
_HEADS, _JOINT_WIDTH = 4, 32
_TRAIL_S = (0.03, 0.15)  # time constants of the two running averages against which a point's speed is measured
_POINT_FEATURES = 5 + 2 * len(_TRAIL_S)
_SECOND_ANSWER = (sum(RAW_SIZES), GAPS, 2 * len(PROPORTIONS))

# The keypoints that each joint's token is told about.
_WATCHES = {"Head": ["nose", "left_ear", "right_ear"], "Neck": ["left_eye", "right_eye", "head_top"]}
_WATCHES |= {"UpperChest": ["neck", "left_shoulder", "right_shoulder"], "Hips": ["left_hip", "right_hip", "neck"]}
_WATCHES |= {"Spine": ["left_hip", "right_hip", "nose"], "Chest": ["left_shoulder", "right_shoulder", "nose"]}
_WATCHES |= {
    side + bone: [f"{side.lower()}_{part}" for part in parts.split()]
    for side in SIDES
    for bone, parts in {
        "Shoulder": "shoulder ear hip",
        "UpperArm": "shoulder elbow wrist",
        "LowerArm": "elbow wrist index",
        "Hand": "wrist index pinky",
        "UpperLeg": "hip knee ankle",
        "LowerLeg": "knee ankle heel",
        "Foot": "ankle heel big_toe",
        "Toes": "big_toe heel knee",
    }.items()
}


class Past(NamedTuple):
    """What earlier calls left, in slots of any order. Tensors lead with the batch."""

    ages: Tensor  # (…, 1, slots + 1) seconds before this frame, or `inputs.NEVER`; the last, its own, is zero
    rays: Tensor  # (…, slots, 27 × 3)
    memories: Tensor  # (…, blocks × 2 × heads, slots, width / heads) keys and values
    body: Tensor  # (…, 1, 4 × 9) two weighted sums of the proportions seen so far, each with the sum of its weights


class Kept(NamedTuple):
    """What a call adds to its `Past`."""

    rays: Tensor
    memories: Tensor
    body: Tensor


class Refiner(nn.Module):
    watched: Tensor

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        watched = torch.tensor([POINTS.index(point) for joint in JOINTS for point in _WATCHES[joint]])
        self.register_buffer("watched", watched, persistent=False)
        token_size = 3 * _POINT_FEATURES + 6
        self.joint_weights = nn.Parameter(torch.randn(len(JOINTS), token_size, _JOINT_WIDTH) / token_size**0.5)
        self.joint_position = nn.Parameter(0.1 * torch.randn(len(JOINTS), 1, _JOINT_WIDTH))
        self.spatial = Block(_JOINT_WIDTH, 1)
        self.from_joints = nn.Linear(len(JOINTS) * _JOINT_WIDTH, width)
        devices = inputs.DEVICES_SHAPE[0] * inputs.DEVICES_SHAPE[1]
        self.from_frame = nn.Linear(sum(RAW_SIZES[1:]) + len(PROPORTIONS) + CONTEXT_FEATURES + devices + 2, width)
        self.temporal = nn.ModuleList(Block(width, _HEADS) for _ in range(blocks))
        self.log_fade = nn.Parameter(torch.linspace(0, 3.4, _HEADS).repeat(blocks)[:, None, None])  # per second
        self.measure = nn.Linear(width, 2 * len(PROPORTIONS))
        self.from_body = nn.Linear(len(PROPORTIONS), width)
        self.head = nn.Linear(width, sum(RAW_SIZES))
        self.misfit, self.from_misfit = Misfit(), nn.Linear(MISFIT_FEATURES, width)
        self.head_again = nn.Linear(width, sum(_SECOND_ANSWER))
        for layer in (self.measure, self.head, self.head_again):
            nn.init.normal_(layer.weight, std=0.1 / width**0.5)

    def empty_past(self, batch: int) -> Past:
        memories = (2 * _HEADS * len(self.temporal), WINDOW, self.head.in_features // _HEADS)
        shapes = [(1, WINDOW + 1), (WINDOW, 3 * len(POINTS)), memories, (1, 4 * len(PROPORTIONS))]
        return Past(*(self.log_fade.new_zeros(batch, *shape) for shape in shapes))

    def forward(
        self,
        points: Tensor,
        context: Tensor,
        devices: Tensor,
        view: View,
        first: tuple[Tensor, Tensor],
        past: Past | None,
        met: Tensor | None,
        low_precision: bool = False,
    ) -> tuple[Tensor, Tensor, Kept]:
        """Improve on `first`, the ensemble's raw body and proportions: for a sequence, or a frame and its past.

        In training, `met` (batch, batch) lets each sequence start from the proportions measured in others.
        """
        step, rays = context[..., inputs.TIME_STEP], view.rays.flatten(2)
        age = past.ages if past else _ages(step)  # (batch, new frames, all frames)
        in_window = (age < inputs.NEVER).float()
        speeds = _speeds(torch.cat([past.rays, rays], 1) if past else rays, age, in_window * (age > 0), view)
        per_point = [view.xy, points[..., 2:] * points.new_tensor([1, 2]) * view.present, view.present, speeds]
        six, extras = first[0].split([RAW_SIZES[0], sum(RAW_SIZES[1:])], -1)
        watched = torch.cat(per_point, -1).flatten(0, 1).index_select(1, self.watched)
        per_joint = [watched.reshape(-1, len(JOINTS), 3 * _POINT_FEATURES), six.reshape(-1, len(JOINTS), 6)]
        tracked, worn = devices.split([1, 9], -1)
        worn = worn.reshape(*step.shape, 9, 3) @ view.axes
        timing = [0.7 * (30 * step[..., None].clamp(0.004, 0.5)).log(), in_window.sum(-1, keepdim=True).rsqrt()]
        per_frame = torch.cat([0.5 * extras, first[1], view.context, tracked[..., 0], 2 * worn.flatten(2), *timing], -1)

        def fast() -> torch.autocast:
            return torch.autocast(points.device.type, torch.bfloat16, enabled=low_precision)

        with fast():
            joints = torch.cat(per_joint, -1).transpose(0, 1) @ self.joint_weights
            joints, _ = self.spatial((joints + self.joint_position.to(joints.dtype)).transpose(0, 1))
            tokens = self.from_joints(joints.reshape(*step.shape, -1)).float() + self.from_frame(per_frame)

        count = len(self.temporal)
        biases = (-self.log_fade.exp() * age[:, None]).split([_HEADS] * count, 1)
        earlier = past.memories.split([_HEADS] * 2 * count, 1) if past else ()
        sums = past.body.split([2 * len(PROPORTIONS)] * 2, -1) if past else (0.0, 0.0)
        memories = []

        def attend(tokens: Tensor, blocks: range) -> Tensor:
            for index in blocks:
                with fast():
                    tokens, own = self.temporal[index](tokens, biases[index], earlier[2 * index : 2 * index + 2])
                memories.extend(own)
            return tokens

        tokens = attend(tokens, range(count // 2))
        proportions, measured = _settle(self.measure(tokens), sums[0], met)
        # Later blocks know the bone lengths, which tell depth from slant. The last also knows how well the rest did.
        tokens = attend(tokens + self.from_body(proportions), range(count // 2, count - 1))
        hands, held = worn[..., 3::3, :].mT, tracked[..., 1:, :].mT
        raw, gaps, misfit = self.misfit(self.head(tokens), proportions, view, hands, held)
        tokens = attend(tokens + self.from_misfit(misfit), range(count - 1, count))
        change, trust, measure = self.head_again(tokens).split(_SECOND_ANSWER, -1)
        longer, remeasured = _settle(measure, sums[1], met)
        raw = raw + 0.3 * change + self.misfit.close(gaps * trust.sigmoid()[..., None, :])
        return raw, proportions + longer, Kept(rays, torch.cat(memories, 1), torch.cat([measured, remeasured], -1))


def _ages(step: Tensor) -> Tensor:
    """(batch, time, time): how long before each frame each one in its window came."""
    now, slots = step.cumsum(1), torch.arange(step.shape[1], device=step.device)
    back = slots[:, None] - slots
    return torch.where((back >= 0) & (back <= WINDOW), now[:, :, None] - now[:, None], inputs.NEVER)


def _settle(measures: Tensor, earlier: Tensor | float, met: Tensor | None) -> tuple[Tensor, Tensor]:
    """The running mean of each frame's measure of the body, weighted by how well it shows each bone; and its sums."""
    value, gate = measures.split([len(PROPORTIONS)] * 2, -1)
    weight = gate.sigmoid()
    sums = torch.cat([value * weight, weight], -1).cumsum(1) + earlier
    if met is not None:
        sums = sums + (met @ sums[:, -1])[:, None]
    total, weight = sums.split([len(PROPORTIONS)] * 2, -1)
    return total / (weight + 0.1), sums


def _speeds(rays: Tensor, age: Tensor, earlier: Tensor, view: View) -> Tensor:
    """Each point's canonical velocity (batch, time, 27, 4) against two running averages of where it was."""
    count = len(_TRAIL_S)
    weight = earlier[:, :, None] * torch.exp((age[:, :, None] / -age.new_tensor(_TRAIL_S)[:, None]).clamp(min=-20))
    sums = torch.cat([weight, weight * age[:, :, None]], 2).flatten(1, 2) @ rays
    trail, aged = sums.reshape(*age.shape[:2], 2, count * len(POINTS), 3).unbind(2)
    total = (-trail[..., 2:]).clamp(min=1e-12)  # a present point's ray has z = -1, so this sums the weights
    was = (project(trail / total, view.axes) / view.scale).unflatten(2, (count, -1))
    per_second = ((total > 2e-12) / (0.02 - aged[..., 2:] / total)).unflatten(2, (count, -1))
    speeds = (view.xy[:, :, None] - was) * view.present[:, :, None] * per_second
    return 2 * torch.tanh(0.25 * speeds.transpose(2, 3).flatten(3))
