"""Marusov et al.'s study: a trained PoseFormer is trained further with each weight of the proportions penalty."""

import copy
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch

from posewire_models.training import hardware
from posewire_models.training.published import objective
from posewire_models.training.published.network import PoseFormerNetwork, PoseFormerShape
from posewire_models.training.published.windows import FilmedWindows, WindowBatch
from posewire_models.training.studies.results import SavedResults, StudyResult
from posewire_models.training.studies.setup import StudySetup, rate_schedule
from posewire_protocol.arrays import Array

ALPHAS = (0, 1, 10, 80, 100, 200, 1000, 5000, 10_000, 100_000)
SEEDS = (0, 1, 2)
# Adam moves a weight by about the rate each step, so a run's reach is the sum of its rates. The paper's 12 epochs of
# 6,100 batches at 2e-9 sum to this. The other run is forty times as far, which lets alpha matter.
REACHES = {"paper's reach": 1.5e-4, "long reach": 6e-3}

_SHAPE = PoseFormerShape(frames=3, width=16, blocks=2, heads=2, drop_path=0)
_BATCH = 96
_PRETRAINING_RATE = 2e-3
_FINE_TUNING_FRACTION = 0.04  # of the pretraining's steps
_TEST_WINDOWS = 3000
_TEST_BATCH = 256


class FineTuning(NamedTuple):
    """One setting of the study."""

    seed: int
    reach: str
    alpha: int

    def __str__(self) -> str:
        return f"seed {self.seed}, {self.reach}, alpha {self.alpha}"


SETTINGS = [FineTuning(seed, reach, alpha) for seed in SEEDS for reach in REACHES for alpha in ALPHAS]


def run(setup: StudySetup, saved: SavedResults) -> None:
    """Train each seed's network without the penalty, then a copy of it further for every setting."""
    study = _PenaltyStudy(setup)
    for setting in setup.progress.track(SETTINGS, description="Sweeping alpha"):
        result = saved.get(str(setting), partial(study.measure, setting))
        setup.progress.console.print(f"{setting}: {result['mpjpe']:.1f} mm")


class _PenaltyStudy:
    def __init__(self, setup: StudySetup) -> None:
        self._setup = setup
        self._low_precision = hardware.has_fast_bfloat16(setup.device)
        self._pretrained = lru_cache(1)(self._pretrain)

    @cached_property
    def _windows(self) -> FilmedWindows:
        return FilmedWindows(self._setup.read(self._setup.train_files))

    @cached_property
    def _test(self) -> WindowBatch:
        windows = FilmedWindows(self._setup.read(self._setup.test_files))
        count = min(_TEST_WINDOWS, self._setup.steps * _BATCH)
        return windows.draw(np.random.default_rng(0), count, _SHAPE.frames).to(self._setup.device)

    def measure(self, setting: FineTuning) -> StudyResult:
        network = copy.deepcopy(self._pretrained(setting.seed))
        schedule = rate_schedule(max(1, round(_FINE_TUNING_FRACTION * self._setup.steps)))
        rates = REACHES[setting.reach] * schedule / schedule.sum()
        self._train(network, [setting.seed, 1], setting.alpha, rates)
        with torch.no_grad():
            joints = [network(points, self._low_precision) for points in self._test.points.split(_TEST_BATCH)]
        return objective.errors_mm(torch.cat(joints), self._test.joints)

    def _pretrain(self, seed: int) -> PoseFormerNetwork:
        torch.manual_seed(seed)
        network = PoseFormerNetwork(_SHAPE).to(self._setup.device)
        self._train(network, [seed, 0], alpha=0, rates=_PRETRAINING_RATE * rate_schedule(self._setup.steps))
        return network

    def _train(self, network: PoseFormerNetwork, seed: list[int], alpha: float, rates: Array) -> None:
        """Runs with one seed get the same batches, so that only alpha differs between them."""
        rng = np.random.default_rng(seed)
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        for rate in rates.tolist():
            batch = self._windows.draw(rng, _BATCH, _SHAPE.frames).to(self._setup.device)
            objective.loss(network(batch.points, self._low_precision), batch.joints, alpha).backward()
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
