"""Qammaz and Argyros's study: how far, and by which method, MocapNET's input can be cut down."""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.decomposition import PCA, FactorAnalysis, FastICA
from sklearn.preprocessing import FunctionTransformer
from torch import Tensor

from posewire_models import pose_errors
from posewire_models.training import hardware
from posewire_models.training.studies import nsrm
from posewire_models.training.studies.encoders import ChannelEncoders
from posewire_models.training.studies.results import SavedResults, StudyResult
from posewire_models.training.studies.setup import StudySetup, rate_schedule
from posewire_protocol.arrays import Array

FULL_SVD = "full SVD"
NO_PCA = "none"
METHODS: dict[str, Callable[[int], Any]] = {
    NO_PCA: lambda _: FunctionTransformer(),
    FULL_SVD: partial(PCA, svd_solver="full"),
    "randomised PCA": partial(PCA, svd_solver="randomized", random_state=0),
    "FastICA": partial(FastICA, max_iter=100, random_state=0),
    "factor analysis": partial(FactorAnalysis, max_iter=20, svd_method="lapack"),
}
_BATCH = 256
_RATE = 5e-3
_ADAM_BETAS = (0.9, 0.98)
_HUBER_WIDTH = 0.1  # in standard deviations of a channel

# Each sample is used once, within these limits.
_TRAIN_SAMPLES = (1000, 1_500_000)
_TEST_SAMPLES = (200, 8_000)
_REDUCTION_SAMPLES = 6_000  # that a reduction is fitted on


class Reduction(NamedTuple):
    """One setting of the study."""

    method: str
    dimensions: int
    thousands: int  # of parameters in each encoder

    def __str__(self) -> str:
        return f"{self.method}, {self.dimensions}, {self.thousands}K"


_SIZES = (15, 30, 60, 90, 120, 150, 180, 210)
SETTINGS = (
    *(Reduction(FULL_SVD, size, thousands) for size in _SIZES for thousands in (32, 105)),
    *(Reduction(NO_PCA, nsrm.INPUTS, thousands) for thousands in (32, 105, 153)),
    *(Reduction(method, size, 105) for method in METHODS if method not in (NO_PCA, FULL_SVD) for size in (150, 210)),
)


def run(setup: StudySetup, saved: SavedResults) -> None:
    """Train an ensemble for every setting, each on the same batches, and score it on the test files."""
    study = _ReductionStudy(setup)
    saved.get("scree", study.scree)
    for setting in setup.progress.track(SETTINGS, description="Training ensembles"):
        result = saved.get(str(setting), partial(study.measure, setting))
        setup.progress.console.print(f"{setting}: {result['mean_mm']:.1f} mm")


class _ReductionStudy:
    def __init__(self, setup: StudySetup) -> None:
        self._setup = setup

    @cached_property
    def _train(self) -> nsrm.Samples:
        return self._draw(self._setup.train_files, _TRAIN_SAMPLES)

    @cached_property
    def _test(self) -> nsrm.Samples:
        return self._draw(self._setup.test_files, _TEST_SAMPLES)

    def _draw(self, files: list[Path], limits: tuple[int, int]) -> nsrm.Samples:
        count = int(np.clip(self._setup.steps * _BATCH, *limits))
        return nsrm.draw(np.random.default_rng(0), self._setup.read(files), count)

    def scree(self) -> StudyResult:
        """The fraction of variance in each principal component, with the NSRM matrix and of the 2D points alone."""
        inputs = {name: rows[:_REDUCTION_SAMPLES] for name, rows in self._train.inputs.items()}
        inputs["upper, 2D points alone"] = inputs["upper"][:, : 2 * nsrm.POINTS_A_HALF]
        return {name: PCA().fit(rows.astype(float)).explained_variance_ratio_.tolist() for name, rows in inputs.items()}

    def measure(self, setting: Reduction) -> StudyResult:
        device = self._setup.device
        truth = self._test.channels
        predicted = np.zeros_like(truth)
        for name, half in nsrm.HALVES.items():
            features, test_features = self._reduce(setting, self._train.inputs[name], self._test.inputs[name])
            targets = self._train.channels[:, half.channels]
            mean = targets.mean(0)
            spread = targets.std(0) + 1e-3
            encoders = self._fit(setting, features, torch.from_numpy((targets - mean) / spread).to(device))
            with torch.no_grad(), hardware.fast_products(device):
                standardised = torch.cat([encoders(rows) for rows in test_features.split(_BATCH)])
            predicted[:, half.channels] = standardised.cpu().numpy() * spread + mean

        true_joints = nsrm.scored_joints(truth)
        aligned = pose_errors.aligned(nsrm.scored_joints(predicted), true_joints)
        error_mm = 1000 * pose_errors.distances(aligned, true_joints).mean(1)
        channel_error = predicted - truth
        heading_error = (channel_error[:, nsrm.HEADING_CHANNEL] + np.pi) % (2 * np.pi) - np.pi
        return {
            "mean_mm": float(error_mm.mean()),
            "deviation_mm": float(error_mm.std(ddof=1)),
            "root_cm": (100 * np.abs(channel_error[:, :3]).mean(0)).tolist(),
            "heading_deg": float(np.degrees(np.abs(heading_error).mean())),
        }

    def _reduce(self, setting: Reduction, inputs: Array, test_inputs: Array) -> list[Tensor]:
        """Centred, and scaled by one number, which keeps the components' fractions of the variance."""
        reducer = METHODS[setting.method](setting.dimensions)
        with warnings.catch_warnings(action="ignore"):  # FastICA and factor analysis stop at their iteration limits
            fitted = reducer.fit_transform(inputs[:_REDUCTION_SAMPLES].copy())
        mean = fitted.mean(0)
        spread = fitted.var(0).mean() ** 0.5
        reduced = ((reducer.transform(rows) - mean) / spread for rows in (inputs, test_inputs))
        return [torch.from_numpy(rows).to(self._setup.device, torch.float32) for rows in reduced]

    def _fit(self, setting: Reduction, features: Tensor, targets: Tensor) -> ChannelEncoders:
        device = self._setup.device
        torch.manual_seed(0)
        encoders = ChannelEncoders(targets.shape[1], setting.dimensions, 1000 * setting.thousands).to(device)
        optimiser = torch.optim.Adam(encoders.parameters(), betas=_ADAM_BETAS, fused=True)
        for step, rate in enumerate((_RATE * rate_schedule(self._setup.steps)).tolist()):
            rows = (torch.arange(_BATCH) + step * _BATCH) % len(features)
            with hardware.fast_products(device):
                predicted = encoders(features[rows])
            torch.nn.functional.smooth_l1_loss(predicted, targets[rows], beta=_HUBER_WIDTH).backward()
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        return encoders
