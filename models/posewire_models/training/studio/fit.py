"""Fit the imitation of BlazePose to the studio's shots."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor

from posewire_models import inputs, markers
from posewire_models.training.data.blazepose_errors import CHANNELS, ROWS, TIME_SCALES_S, ErrorModel, crop_view
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, dot

_DEGREES_OF_FREEDOM = 4.0  # of Student's distribution, so that outliers do not drag the usual error about
_LOST_M = 0.2  # frames whose points are this wrong on average are failures to track, not errors
_LEAST_PRESENCE = 0.5
_LARGEST_RESIDUAL = 4  # in spreads, when measuring correlations
_BATCH = 512
_RATE = 4e-3
_WEIGHT_DECAY = 0.1
_FEATURE_NOISE = 0.03  # against overfitting
_MIRRORED_ROWS = np.searchsorted(ROWS, inputs.MIRROR[ROWS])
_FLIP_X = np.array([-1, 1, 1], np.float32)


class Shots(NamedTuple):
    """Rendered sequences, each frame in the axes of a camera that looks at the hips. Arrays lead with (shot, frame)."""

    time: Array
    world: Array  # (…, 22, 3, 3)
    joints: Array  # (…, 22, 3)
    detected: Array  # (…, 25, 4): x and y on the plane one unit ahead, visibility, and depth
    presence: Array

    @classmethod
    def joined(cls, parts: list["Shots"]) -> "Shots":
        return cls(*(np.concatenate(arrays, dtype=np.float32) for arrays in zip(*parts, strict=True)))

    def mirrored(self) -> "Shots":
        return self._replace(
            world=self.world[:, :, skeleton.MIRROR] * _FLIP_X * _FLIP_X[:, None],
            joints=self.joints[:, :, skeleton.MIRROR] * _FLIP_X,
            detected=self.detected[:, :, _MIRRORED_ROWS] * (-1, 1, 1, 1),
        )


def measure(shots: Shots) -> tuple[Array, Array, Array]:
    """Features, errors (shots, frames, 25, 4), and which frames count."""
    points = markers.for_average_person(shots.world, shots.joints, "blazepose33")
    view = crop_view(points, shots.world)
    plane, visibility, depth = np.split(shots.detected, [2, 3], -1)

    # A detected point is put on its ray at the true point's depth.
    rays = np.concatenate([plane, -np.ones_like(depth)], -1)
    back = view.axes[:, :, None, :, 2]
    true = points[:, :, ROWS]
    shift = ((rays * dot(true, back) / dot(rays, back) - true) @ view.axes)[..., :2]
    errors = np.concatenate([shift, depth - view.points[..., 2:], logit(visibility.clip(1e-3, 1 - 1e-3))], -1)
    counts = (shots.presence > _LEAST_PRESENCE) & (np.linalg.norm(shift, axis=-1).mean(-1) < _LOST_M)
    return view.features, errors, counts


def fit(shots: Shots, steps: int = 8000) -> ErrorModel:
    """By maximum likelihood; then the residuals' correlations are measured."""
    torch.manual_seed(0)
    shots = Shots.joined([shots, shots.mirrored()])
    features, errors, counts = map(torch.from_numpy, measure(shots))
    examples = features[counts]
    targets = errors[counts]
    model = ErrorModel()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps)
    for _ in range(steps):
        rows = torch.randint(len(examples), (_BATCH,))
        bias, spread = model(examples[rows] + _FEATURE_NOISE * torch.randn(_BATCH, examples.shape[1]))
        log_likelihood = torch.distributions.StudentT(_DEGREES_OF_FREEDOM, bias, spread).log_prob(targets[rows])
        optimiser.zero_grad()
        torch.autograd.backward(-log_likelihood.mean())
        optimiser.step()
        schedule.step()

    with torch.no_grad():
        bias, spread = model(features)
        residuals = ((errors - bias) / spread).clamp(-_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
        values, vectors = torch.linalg.eigh(torch.corrcoef(residuals[counts].flatten(1).T))
        model.mixing.copy_(vectors * values.clamp(min=0).sqrt() @ vectors.T)
        is_whole = counts.all(1)
        model.time_shares.copy_(_variance_by_time_scale(torch.from_numpy(shots.time)[is_whole], residuals[is_whole]))
    return model


def _variance_by_time_scale(time: Tensor, residuals: Tensor) -> Tensor:
    """Each channel's fractions, by a least-squares fit to the residuals' autocorrelation."""
    lag_s = (time[:, :, None] - time[:, None]).flatten()
    correlations = torch.exp(-0.5 * (lag_s[:, None] / torch.tensor(TIME_SCALES_S)) ** 2)
    products = torch.einsum("sapc,sbpc->sabc", residuals, residuals).reshape(-1, CHANNELS)
    variances: Tensor = torch.linalg.lstsq(correlations, products).solution.T.clamp(min=0)
    return variances / variances.sum(1, keepdim=True)
