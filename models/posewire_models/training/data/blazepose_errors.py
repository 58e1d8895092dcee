"""An imitation of BlazePose, fitted to what the real one says about rendered people (see `training.studio`).

For a true pose, a small network gives each point's usual error and its spread in four channels: x, y, depth and the
visibility's logit. The residual is drawn with the measured correlations between points and across time.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.special import expit
from torch import Tensor, nn

from posewire_models.inputs import POINTS, point_sources, sided
from posewire_models.training.data.detector_errors import limb_drift, self_occlusion
from posewire_models.training.data.noise import drift
from posewire_protocol.arrays import Array, cross, norm, unit
from posewire_protocol.skeleton import JOINTS

FILE = Path(__file__).with_suffix(".npz")
ROWS = point_sources("blazepose33")[0]  # the 25 of POINTS that it has
CHANNELS = 4
TIME_SCALES_S = (1e-3, 0.08, 0.35, 3.0)  # the residual is a sum of drifts, from white noise to a lasting bias
_CHANNEL_UNITS = (0.03, 0.03, 0.1, 2.0)  # each channel's typical error: metres, then logits
_LOG_SPREAD_RANGE = (-4, 2.5)
_FEATURE_GAIN = 3  # brings lengths in metres to about unit size
_FACING_JOINTS = [JOINTS.index(name) for name in ("Hips", "UpperChest", "Head")]
_HIPS = sided("hip")
_SHOULDERS = sided("shoulder")
_UPWARD_NUDGE_M = np.array([0, 0.1, 0], np.float32)  # keeps the crop upright when the trunk points at the camera

# Real people are not our renderings, so each sequence scales each kind of error by a gain from these ranges.
_POSITION_BIAS_GAINS = (0.1, 1.15)
_POSITION_NOISE_GAINS = (0.45, 1.1)
_DEPTH_BIAS_GAINS = (0.3, 1.5)
_DEPTH_NOISE_GAINS = (0.9, 1.7)
_DEPTH_GAINS = (0.75, 1.25)
_LIMB_DEPTH_BIASES_M = (0.0, 0.09)  # standard deviations of a lasting error of each limb
_LOGIT_OFFSETS = (-0.7, 1.2)
_TIME_SCALE_LOG_SPREAD = 0.25
_TAIL_LOG_SPREAD = 0.35  # of a factor on a limb's noise, which makes large errors commoner than a Gaussian's
_FALSE_LEAN = 0.15  # metres of depth for each metre of height, drawn apart for the trunk and the legs
_LARGEST_LOGIT = 9


class ErrorModel(nn.Module):
    mixing: Tensor  # square root of the residuals' correlations
    time_shares: Tensor  # (channels, time scales): the fraction of their variance at each

    def __init__(self, width: int = 192) -> None:
        super().__init__()
        features = 4 * len(ROWS) + 3 * len(_FACING_JOINTS) + 1
        outputs = CHANNELS * len(ROWS)
        hidden = [nn.Linear(features, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()]
        self.layers = nn.Sequential(*hidden, nn.Linear(width, 2 * outputs))
        self.register_buffer("mixing", torch.eye(outputs))
        self.register_buffer("time_shares", torch.zeros(CHANNELS, len(TIME_SCALES_S)))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each error's bias and spread, (…, 25, 4) each."""
        bias, log_spread = self.layers(features).unflatten(-1, (2, len(ROWS), CHANNELS)).unbind(-3)
        units = bias.new_tensor(_CHANNEL_UNITS)
        return bias * units, log_spread.clamp(*_LOG_SPREAD_RANGE).exp() * units


class CropView(NamedTuple):
    """A body as the detector's crop shows it: centred on the hips, trunk upright. Arrays lead with (batch, time)."""

    features: Array  # the error model's input
    axes: Array  # (…, 3, 3) the crop's, as columns in the camera's frame
    points: Array  # (…, 25, 3) along those axes, from the hips


def crop_view(points: Array, world: Array) -> CropView:
    """From camera-frame points (batch, time, 27, 3) and joint rotations."""
    hips = points[:, :, _HIPS].mean(2, keepdims=True)
    spine = points[:, :, _SHOULDERS].mean(2) - hips[:, :, 0]
    back = -unit(hips[:, :, 0])
    right = unit(cross(spine + _UPWARD_NUDGE_M, back))
    axes = np.stack([right, cross(back, right), back], -1)
    in_crop = ((points - hips) @ axes)[:, :, ROWS]
    facing = world[..., 2][:, :, _FACING_JOINTS] @ axes
    parts = [_FEATURE_GAIN * in_crop, facing, self_occlusion(points)[..., ROWS], _FEATURE_GAIN / norm(hips)]
    features = np.concatenate([part.reshape(*points.shape[:2], -1) for part in parts], -1, dtype=np.float32)
    return CropView(features, axes, in_crop)


@cache
def _fitted_model() -> ErrorModel:
    model = ErrorModel()
    model.load_state_dict({name: torch.from_numpy(array) for name, array in np.load(FILE).items()})
    return model.requires_grad_(False)


def imitate(rng: Generator, time: Array, points: Array, world: Array) -> tuple[Array, Array, Array]:
    """What BlazePose might say: displaced points (batch, time, 27, 3), their visibility, and their rough depth."""

    def per_sequence(bounds: tuple[float, float]) -> Array:
        return rng.uniform(*bounds, (len(time), 1, 1)).astype(np.float32)

    view = crop_view(points, world)
    bias, spread = (tensor.numpy() for tensor in _fitted_model()(torch.from_numpy(view.features)))
    noise = _correlated_noise(rng, time) * spread
    tail = np.exp(_TAIL_LOG_SPREAD * limb_drift(rng, time, time_scale_s=0.3)[..., ROWS])

    shift = np.zeros_like(points)
    position_noise = noise[..., :2] * (tail * per_sequence(_POSITION_NOISE_GAINS))[..., None]
    shift[:, :, ROWS, :2] = bias[..., :2] * per_sequence(_POSITION_BIAS_GAINS)[..., None] + position_noise

    visibility = np.zeros((*time.shape, len(POINTS)), np.float32)
    logit = bias[..., 3] + noise[..., 3] + per_sequence(_LOGIT_OFFSETS) - 2 * np.log(tail)  # noisy limbs look hidden
    visibility[..., ROWS] = expit(logit.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT))

    depth = np.zeros_like(visibility)
    height = view.points[..., 1]
    lean = _FALSE_LEAN * drift(rng, time, (2,), time_scale_s=3.0)
    lean_error = lean[..., :1] * height.clip(0) + lean[..., 1:] * height.clip(None, 0)
    rough_depth = view.points[..., 2] + bias[..., 2] * per_sequence(_DEPTH_BIAS_GAINS)
    rough_depth += noise[..., 2] * tail * per_sequence(_DEPTH_NOISE_GAINS)
    limb_bias = limb_drift(rng, time, time_scale_s=5.0)[..., ROWS] * per_sequence(_LIMB_DEPTH_BIASES_M)
    depth[..., ROWS] = rough_depth * per_sequence(_DEPTH_GAINS) + lean_error + limb_bias
    return points + shift @ view.axes.swapaxes(-1, -2), visibility, depth


def _correlated_noise(rng: Generator, time: Array) -> Array:
    """(batch, time, 25, 4) of about unit variance, with the fitted correlations."""
    model = _fitted_model()
    shape = (len(ROWS), CHANNELS)
    gains = np.exp(rng.normal(0, _TIME_SCALE_LOG_SPREAD, (len(time), 1, 1, 1, len(TIME_SCALES_S))))
    deviations = (model.time_shares.numpy() ** 0.5 * gains).astype(np.float32)
    noise = sum(drift(rng, time, shape, scale_s) * deviations[..., i] for i, scale_s in enumerate(TIME_SCALES_S))
    return (np.reshape(noise, (*time.shape, -1)) @ model.mixing.numpy()).reshape(*time.shape, *shape)
