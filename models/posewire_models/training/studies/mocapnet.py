"""Qammaz and Argyros's study: how far, and by which method, MocapNET's input can be cut down."""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from rich.progress import Progress
from sklearn.decomposition import PCA, FactorAnalysis, FastICA
from sklearn.preprocessing import FunctionTransformer
from torch import Tensor

from posewire_models.training import hardware, measures
from posewire_models.training.data import corpus
from posewire_models.training.studies import nsrm
from posewire_models.training.studies.encoders import ChannelEncoders
from posewire_models.training.studies.ledger import Ledger, Result
from posewire_models.training.studies.schedule import rate_shares
from posewire_protocol.arrays import Array

FULL_SVD, NO_PCA = "full SVD", "none"
_METHODS: dict[str, Callable[[int], Any]] = {
    NO_PCA: lambda _: FunctionTransformer(),
    FULL_SVD: partial(PCA, svd_solver="full"),
    "randomised PCA": partial(PCA, svd_solver="randomized", random_state=0),
    "FastICA": partial(FastICA, max_iter=100, random_state=0),
    "factor analysis": partial(FactorAnalysis, max_iter=20, svd_method="lapack"),
}
BATCH = 256
_RATE = 5e-3
_MOST_SAMPLES, _FITTED_ON, _TEST_SAMPLES = 1_500_000, 6_000, 8_000


class Setting(NamedTuple):
    method: str
    dimensions: int
    thousands: int  # of parameters in each encoder

    def __str__(self) -> str:
        return f"{self.method}, {self.dimensions}, {self.thousands}K"


SETTINGS = (
    *(Setting(FULL_SVD, size, thousands) for size in (15, 30, 60, 90, 120, 150, 180, 210) for thousands in (32, 105)),
    *(Setting(NO_PCA, nsrm.INPUTS, thousands) for thousands in (32, 105, 153)),
    *(Setting(method, size, 105) for method in list(_METHODS)[2:] for size in (150, 210)),
)


def run(
    train: list[Path], test: list[Path], steps: int, ledger: Ledger, progress: Progress, device: torch.device
) -> None:
    """Train an ensemble for every setting, each on the same batches, and score it on `test`."""
    study = _Study(train, test, steps, progress, device)
    ledger.get("scree", study.scree)
    for setting in progress.track(SETTINGS, description="Training ensembles"):
        result = ledger.get(str(setting), partial(study.measure, setting))
        progress.console.print(f"{setting}: {result['mean_mm']:.1f} mm")


class _Study:
    def __init__(self, train: list[Path], test: list[Path], steps: int, progress: Progress, device: torch.device):
        self._files, self._steps, self._progress, self._device = (train, test), steps, progress, device

    @cached_property
    def _data(self) -> list[tuple[dict[str, Array], Array]]:
        counts = np.clip(self._steps * BATCH, 1000, _MOST_SAMPLES), np.clip(self._steps * BATCH, 200, _TEST_SAMPLES)
        clips = (corpus.load(self._progress.track(files, description="Reading motion")) for files in self._files)
        return [nsrm.draw(np.random.default_rng(0), own, count) for own, count in zip(clips, counts, strict=True)]

    def scree(self) -> Result:
        """The share of variance in each principal component, with the NSRM matrix and of the 2D points alone."""
        inputs = {name: rows[:_FITTED_ON] for name, rows in self._data[0][0].items()}
        inputs["upper, 2D points alone"] = inputs["upper"][:, : 2 * 17]
        return {name: PCA().fit(rows.astype(float)).explained_variance_ratio_.tolist() for name, rows in inputs.items()}

    def measure(self, setting: Setting) -> Result:
        (inputs, channels), (test_inputs, truth) = self._data
        predicted = np.zeros_like(truth)
        for name, half in nsrm.HALVES.items():
            features, test_features = self._reduce(setting, inputs[name], test_inputs[name])
            targets = channels[:, half.channels]
            mean, spread = targets.mean(0), targets.std(0) + 1e-3
            encoders = self._fit(setting, features, torch.from_numpy((targets - mean) / spread).to(self._device))
            with torch.no_grad(), hardware.fast_products(self._device):
                standard = torch.cat([encoders(rows) for rows in test_features.split(BATCH)])
            predicted[:, half.channels] = standard.cpu().numpy() * spread + mean
        joints = (torch.from_numpy(nsrm.scored_joints(frames)) for frames in (predicted, truth))
        error, miss = 1000 * measures.aligned_error(*joints), predicted - truth
        return {
            "mean_mm": error.mean().item(),
            "deviation_mm": error.std().item(),
            "root_cm": (100 * np.abs(miss[:, :3]).mean(0)).tolist(),
            "heading_deg": float(np.degrees(np.abs((miss[:, 5] + np.pi) % (2 * np.pi) - np.pi).mean())),
        }

    def _reduce(self, setting: Setting, inputs: Array, test_inputs: Array) -> list[Tensor]:
        """Centred, and scaled by one number, which keeps the components' shares of the variance."""
        reducer = _METHODS[setting.method](setting.dimensions)
        with warnings.catch_warnings(action="ignore"):  # FastICA and factor analysis stop at their iteration limits
            fitted = reducer.fit_transform(inputs[:_FITTED_ON].copy())
        mean, spread = fitted.mean(0), fitted.var(0).mean() ** 0.5
        reduced = ((reducer.transform(rows) - mean) / spread for rows in (inputs, test_inputs))
        return [torch.from_numpy(rows).to(self._device, torch.float32) for rows in reduced]

    def _fit(self, setting: Setting, features: Tensor, targets: Tensor) -> ChannelEncoders:
        torch.manual_seed(0)
        encoders = ChannelEncoders(targets.shape[1], setting.dimensions, 1000 * setting.thousands).to(self._device)
        optimiser = torch.optim.Adam(encoders.parameters(), betas=(0.9, 0.98), fused=True)
        for step, share in enumerate(rate_shares(self._steps).tolist()):
            rows = (torch.arange(BATCH) + step * BATCH) % len(features)
            with hardware.fast_products(self._device):
                predicted = encoders(features[rows])
            torch.nn.functional.smooth_l1_loss(predicted, targets[rows], beta=0.1).backward()
            optimiser.param_groups[0]["lr"] = _RATE * share
            optimiser.step()
            optimiser.zero_grad()
        return encoders
