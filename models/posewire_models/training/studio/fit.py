"""Fit the stand-in detector to the studio's recordings."""

import numpy as np
import torch
from torch import Tensor

from posewire_models import inputs, markers
from posewire_models.training.data.blazepose_errors import CHANNELS, ROWS, TIME_SCALES_S, ErrorModel, describe
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, dot

_TAIL = 4.0  # Student's degrees of freedom, so that blunders do not drag the usual error about
_LOST_M = 0.2  # frames whose points are this wrong on average are failures to track, not errors
_MIRRORED_ROWS = np.searchsorted(ROWS, inputs.MIRROR[ROWS])
_X = np.array([-1, 1, 1], np.float32)


def measure(shots: dict[str, Array]) -> tuple[Array, Array, Array]:
    """Features, errors (shots, frames, 25, 4), and which frames count."""
    world, seen = shots["world"], shots["seen"]
    points = markers.for_average_person(world, shots["joints"], "blazepose33")
    features, axes, local = describe(points, world)
    rays = np.concatenate([seen[..., :2], -np.ones_like(seen[..., :1])], -1)
    back = axes[:, :, None, :, 2]
    shift = (rays * dot(points[:, :, ROWS], back) / dot(rays, back) - points[:, :, ROWS]) @ axes
    visibility = seen[..., 2:3].clip(1e-3, 1 - 1e-3)
    errors = np.concatenate([shift[..., :2], seen[..., 3:] - local[..., 2:], np.log(visibility / (1 - visibility))], -1)
    return features, errors, (shots["presence"] > 0.5) & (np.hypot(shift[..., 0], shift[..., 1]).mean(-1) < _LOST_M)


def _with_mirror_images(shots: dict[str, Array]) -> dict[str, Array]:
    mirrored = shots | {
        "world": shots["world"][:, :, skeleton.MIRROR] * _X * _X[:, None],
        "joints": shots["joints"][:, :, skeleton.MIRROR] * _X,
        "seen": shots["seen"][:, :, _MIRRORED_ROWS] * np.array([-1, 1, 1, 1], np.float32),
    }
    return {name: np.concatenate([shots[name], mirrored[name]]) for name in shots}


def fit(shots: dict[str, Array], steps: int = 8000) -> ErrorModel:
    torch.manual_seed(0)
    shots = _with_mirror_images(shots)
    features, errors, counts = map(torch.from_numpy, measure(shots))
    model, x, y = ErrorModel(), features[counts], errors[counts]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps)
    for _ in range(steps):
        rows = torch.randint(len(x), (512,))
        centre, spread = model(x[rows] + 0.03 * torch.randn(512, x.shape[1]))
        optimiser.zero_grad()
        torch.autograd.backward(-torch.distributions.StudentT(_TAIL, centre, spread).log_prob(y[rows]).mean())
        optimiser.step()
        schedule.step()

    with torch.no_grad():
        centre, spread = model(features)
        leftover = ((errors - centre) / spread).clamp(-4, 4)
        values, vectors = torch.linalg.eigh(torch.corrcoef(leftover[counts].flatten(1).T))
        model.mixing.copy_(vectors * values.clamp(min=0).sqrt() @ vectors.T)
        whole = counts.all(1)
        model.time_shares.copy_(_time_shares(torch.from_numpy(shots["time"])[whole], leftover[whole]))
    return model


def _time_shares(time: Tensor, leftover: Tensor) -> Tensor:
    """Split each channel's variance between the time scales, by how alike two frames' errors are at each distance."""
    gap = (time[:, :, None] - time[:, None]).flatten()
    alike = torch.exp(-0.5 * (gap[:, None] / torch.tensor(TIME_SCALES_S)) ** 2)
    products = torch.einsum("sapc,sbpc->sabc", leftover, leftover).reshape(-1, CHANNELS)
    shares: Tensor = torch.linalg.lstsq(alike, products).solution.T.clamp(min=0)
    return shares / shares.sum(1, keepdim=True)
