"""PoseFormer (Zheng et al.) made causal: attention across a frame's joints, then across the frames before it.

The same code runs a whole sequence in training and one frame at a time when serving; `CacheTensors` carries what the
next call needs. Fixed gains on inputs bring them to about unit size, and trained weights depend on them.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from posewire_models import inputs
from posewire_models.inputs import POINTS
from posewire_models.training.network.attention import AttentionBlock
from posewire_models.training.network.body import RAW_SIZES
from posewire_models.training.network.reprojection import RESIDUAL_FEATURES, RESIDUALS, Reprojection
from posewire_models.training.network.view import CONTEXT_FEATURES, View, project
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, SIDES

WINDOW = 15  # past frames that each temporal block sees
_HEADS = 4
_JOINT_WIDTH = 32
_AVERAGES_S = (0.03, 0.15)  # time constants of the two running averages against which a point's speed is measured
_SHORTEST_BASELINE_S = 0.02  # added to the time over which a speed is measured, to tame jitter at high frame rates
_POINT_FEATURES = 5 + 2 * len(_AVERAGES_S)
_TIME_STEP_RANGE_S = (0.004, 0.5)
_USUAL_FPS = 30
_LARGEST_LOG_FADE = 3.4  # heads start out forgetting at from 1 to 30 a second
_PRIOR_WEIGHT = 0.1  # of the standard proportions, beside at most 1 for each frame's measurement
_CHANGE_GAIN = 0.3
_SECOND_ANSWER = (sum(RAW_SIZES), RESIDUALS, 2 * len(PROPORTIONS))

# The keypoints that each joint's token is told about.
_TRUNK_POINTS = {
    "Hips": ("left_hip", "right_hip", "neck"),
    "Spine": ("left_hip", "right_hip", "nose"),
    "Chest": ("left_shoulder", "right_shoulder", "nose"),
    "UpperChest": ("neck", "left_shoulder", "right_shoulder"),
    "Neck": ("left_eye", "right_eye", "head_top"),
    "Head": ("nose", "left_ear", "right_ear"),
}
_LIMB_PARTS = {
    "Shoulder": ("shoulder", "ear", "hip"),
    "UpperArm": ("shoulder", "elbow", "wrist"),
    "LowerArm": ("elbow", "wrist", "index"),
    "Hand": ("wrist", "index", "pinky"),
    "UpperLeg": ("hip", "knee", "ankle"),
    "LowerLeg": ("knee", "ankle", "heel"),
    "Foot": ("ankle", "heel", "big_toe"),
    "Toes": ("big_toe", "heel", "knee"),
}
_JOINT_POINTS = _TRUNK_POINTS | {
    side + bone: [f"{side.lower()}_{part}" for part in parts] for side in SIDES for bone, parts in _LIMB_PARTS.items()
}


class CacheTensors(NamedTuple):
    """What earlier calls left, in slots of any order. Tensors lead with the batch, and name ONNX inputs."""

    ages: Tensor  # (…, 1, slots + 1) seconds before this frame, or `inputs.NEVER`; the last, its own, is zero
    rays: Tensor  # (…, slots, 27 × 3)
    memories: Tensor  # (…, blocks × 2 × heads, slots, width / heads) keys and values
    body: Tensor  # (…, 1, 4 × 9) two weighted sums of the proportions measured so far, each with the sum of its weights


class CacheUpdate(NamedTuple):
    """What a call adds to its `CacheTensors`."""

    rays: Tensor
    memories: Tensor
    body: Tensor


class Refiner(nn.Module):
    """Checkpoints and ONNX files store the parameters under these attributes' names, so the names are a file format."""

    joint_points: Tensor

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        joint_points = torch.tensor([POINTS.index(point) for joint in JOINTS for point in _JOINT_POINTS[joint]])
        self.register_buffer("joint_points", joint_points, persistent=False)
        token_size = 3 * _POINT_FEATURES + 6
        self.joint_weights = nn.Parameter(torch.randn(len(JOINTS), token_size, _JOINT_WIDTH) / token_size**0.5)
        self.joint_position = nn.Parameter(0.1 * torch.randn(len(JOINTS), 1, _JOINT_WIDTH))
        self.spatial = AttentionBlock(_JOINT_WIDTH, 1)
        self.from_joints = nn.Linear(len(JOINTS) * _JOINT_WIDTH, width)
        devices = inputs.DEVICES_SHAPE[0] * inputs.DEVICES_SHAPE[1]
        self.from_frame = nn.Linear(sum(RAW_SIZES[1:]) + len(PROPORTIONS) + CONTEXT_FEATURES + devices + 2, width)
        self.temporal = nn.ModuleList(AttentionBlock(width, _HEADS) for _ in range(blocks))
        self.log_fade = nn.Parameter(torch.linspace(0, _LARGEST_LOG_FADE, _HEADS).repeat(blocks)[:, None, None])
        self.measure = nn.Linear(width, 2 * len(PROPORTIONS))
        self.from_body = nn.Linear(len(PROPORTIONS), width)
        self.head = nn.Linear(width, sum(RAW_SIZES))
        self.reprojection = Reprojection()
        self.from_misfit = nn.Linear(RESIDUAL_FEATURES, width)  # embeds the reprojection's residuals
        self.head_again = nn.Linear(width, sum(_SECOND_ANSWER))
        for layer in (self.measure, self.head, self.head_again):
            nn.init.normal_(layer.weight, std=0.1 / width**0.5)

    def empty_cache(self, batch: int) -> CacheTensors:
        zeros = self.log_fade.new_zeros
        return CacheTensors(
            ages=zeros(batch, 1, WINDOW + 1),
            rays=zeros(batch, WINDOW, 3 * len(POINTS)),
            memories=zeros(batch, 2 * _HEADS * len(self.temporal), WINDOW, self.head.in_features // _HEADS),
            body=zeros(batch, 1, 4 * len(PROPORTIONS)),
        )

    def forward(
        self,
        points: Tensor,
        context: Tensor,
        devices: Tensor,
        view: View,
        ensemble: tuple[Tensor, Tensor],
        cache: CacheTensors | None,
        history: Tensor | None,
        low_precision: bool = False,
    ) -> tuple[Tensor, Tensor, CacheUpdate]:
        """Improve on the `ensemble`'s raw body and proportions: for a sequence, or for a frame and its cache.

        In training, `history` (batch, batch) lets each sequence start from the proportions measured in others.
        """
        step_s = context[..., inputs.TIME_STEP]
        rays = view.rays.flatten(2)
        age_s = cache.ages if cache else _ages(step_s)  # (batch, new frames, all frames)
        in_window = (age_s < inputs.NEVER).float()
        speeds = _speeds(torch.cat([cache.rays, rays], 1) if cache else rays, age_s, in_window * (age_s > 0), view)

        # One token for each frame, from a token for each joint and from what concerns the whole body.
        ensemble_raw, ensemble_proportions = ensemble
        rotations_6d, ensemble_others = ensemble_raw.split([RAW_SIZES[0], sum(RAW_SIZES[1:])], -1)
        per_joint = self._joint_features(points, view, speeds, rotations_6d)
        tracked, device_vectors = devices.split([1, 9], -1)
        device_vectors = device_vectors.reshape(*step_s.shape, 9, 3) @ view.axes
        per_frame = [
            0.5 * ensemble_others,
            ensemble_proportions,
            view.context,
            tracked[..., 0],
            2 * device_vectors.flatten(2),
            0.7 * (_USUAL_FPS * step_s[..., None].clamp(*_TIME_STEP_RANGE_S)).log(),
            in_window.sum(-1, keepdim=True).rsqrt(),
        ]

        def precision() -> torch.autocast:
            return torch.autocast(points.device.type, torch.bfloat16, enabled=low_precision)

        with precision():
            joints = per_joint.transpose(0, 1) @ self.joint_weights
            joints, _ = self.spatial((joints + self.joint_position.to(joints.dtype)).transpose(0, 1))
            tokens = self.from_joints(joints.reshape(*step_s.shape, -1)).float()
            tokens = tokens + self.from_frame(torch.cat(per_frame, -1))

        blocks = len(self.temporal)
        biases = (-self.log_fade.exp() * age_s[:, None]).split([_HEADS] * blocks, 1)
        cached_memories = cache.memories.split([_HEADS] * 2 * blocks, 1) if cache else ()
        cached_sums = cache.body.split([2 * len(PROPORTIONS)] * 2, -1) if cache else (0.0, 0.0)
        memories = []

        def attend(tokens: Tensor, indices: range) -> Tensor:
            for index in indices:
                keys_and_values = cached_memories[2 * index : 2 * index + 2]
                with precision():
                    tokens, keys_and_values_now = self.temporal[index](tokens, biases[index], keys_and_values)
                memories.extend(keys_and_values_now)
            return tokens

        # The first blocks measure the bones. Later ones know their lengths, which tell depth from slant.
        tokens = attend(tokens, range(blocks // 2))
        proportions, first_sums = _running_mean(self.measure(tokens), cached_sums[0], history)
        tokens = attend(tokens + self.from_body(proportions), range(blocks // 2, blocks - 1))

        # The last block is shown the first answer's residuals, and chooses how much of each to take out.
        wrists = device_vectors[..., 3::3, :].mT
        first = self.reprojection(self.head(tokens), proportions, view, wrists, tracked[..., 1:, :].mT)
        tokens = attend(tokens + self.from_misfit(first.features), range(blocks - 1, blocks))
        change, trust, measurements = self.head_again(tokens).split(_SECOND_ANSWER, -1)
        proportions_change, second_sums = _running_mean(measurements, cached_sums[1], history)
        correction = self.reprojection.correction(first.residuals * trust.sigmoid()[..., None, :])
        update = CacheUpdate(rays, torch.cat(memories, 1), torch.cat([first_sums, second_sums], -1))
        return first.raw + _CHANGE_GAIN * change + correction, proportions + proportions_change, update

    def _joint_features(self, points: Tensor, view: View, speeds: Tensor, rotations_6d: Tensor) -> Tensor:
        """(batch × time, 22, features): each joint's three keypoints, and the ensemble's rotation for it."""
        confidence_and_depth = points[..., 2:] * points.new_tensor([1, 2]) * view.present
        per_point = torch.cat([view.xy, confidence_and_depth, view.present, speeds], -1).flatten(0, 1)
        own_points = per_point.index_select(1, self.joint_points).reshape(-1, len(JOINTS), 3 * _POINT_FEATURES)
        return torch.cat([own_points, rotations_6d.reshape(-1, len(JOINTS), 6)], -1)


def _ages(step_s: Tensor) -> Tensor:
    """(batch, time, time): how long before each frame each one in its window came."""
    time = step_s.cumsum(1)
    frames = torch.arange(step_s.shape[1], device=step_s.device)
    frames_back = frames[:, None] - frames
    return torch.where((frames_back >= 0) & (frames_back <= WINDOW), time[:, :, None] - time[:, None], inputs.NEVER)


def _running_mean(measurements: Tensor, cached_sums: Tensor | float, history: Tensor | None) -> tuple[Tensor, Tensor]:
    """Of each frame's measurement of the proportions, weighted by how well it shows each bone; and the mean's sums."""
    value, gate = measurements.split([len(PROPORTIONS)] * 2, -1)
    weight = gate.sigmoid()
    sums = torch.cat([value * weight, weight], -1).cumsum(1) + cached_sums
    if history is not None:
        sums = sums + (history @ sums[:, -1])[:, None]
    total, weight = sums.split([len(PROPORTIONS)] * 2, -1)
    return total / (weight + _PRIOR_WEIGHT), sums


def _speeds(rays: Tensor, age_s: Tensor, is_earlier: Tensor, view: View) -> Tensor:
    """Each point's canonical velocity (batch, time, 27, 4), against two running averages of where it was."""
    averages = len(_AVERAGES_S)
    exponent = age_s[:, :, None] / -age_s.new_tensor(_AVERAGES_S)[:, None]
    weight = is_earlier[:, :, None] * torch.exp(exponent.clamp(min=-20))
    sums = torch.cat([weight, weight * age_s[:, :, None]], 2).flatten(1, 2) @ rays
    ray_sums, age_sums = sums.reshape(*age_s.shape[:2], 2, averages * len(POINTS), 3).unbind(2)
    total = (-ray_sums[..., 2:]).clamp(min=1e-12)  # a present point's ray has z = -1, so this sums the weights
    mean_xy = (project(ray_sums / total, view.axes) / view.scale).unflatten(2, (averages, -1))
    baseline_s = _SHORTEST_BASELINE_S - age_sums[..., 2:] / total
    per_second = ((total > 2e-12) / baseline_s).unflatten(2, (averages, -1))  # zero for a point that was never there
    speeds = (view.xy[:, :, None] - mean_xy) * view.present[:, :, None] * per_second
    return 2 * torch.tanh(0.25 * speeds.transpose(2, 3).flatten(3))
