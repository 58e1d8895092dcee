"""Marusov et al.'s study: a trained PoseFormer is trained further with each weight of the proportions penalty."""

import copy
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rich.progress import Progress

from posewire_models.training import hardware
from posewire_models.training.data import corpus
from posewire_models.training.published import objective
from posewire_models.training.published.network import PoseFormerNetwork, Shape
from posewire_models.training.published.windows import FilmedWindows
from posewire_models.training.run import Batch, as_tensors
from posewire_models.training.studies.ledger import Ledger, Result
from posewire_models.training.studies.schedule import rate_shares
from posewire_protocol.arrays import Array

ALPHAS = (0, 1, 10, 80, 100, 200, 1000, 5000, 10_000, 100_000)
SEEDS = (0, 1, 2)
SHAPE = Shape(frames=3, width=16, blocks=2, heads=2, skipping=0)
BATCH = 96

# Adam moves a weight by about the rate each step, so a run's reach is the sum of its rates. The paper's 12 epochs of
# 6,100 batches at 2e-9 sum to this. The other run is forty times as far, which lets alpha matter.
REACHES = {"paper's reach": 1.5e-4, "long reach": 6e-3}
_FIRST_RATE, _FURTHER_SHARE, _TEST_WINDOWS = 2e-3, 0.04, 3000


class Setting(NamedTuple):
    seed: int
    reach: str
    alpha: int

    def __str__(self) -> str:
        return f"seed {self.seed}, {self.reach}, alpha {self.alpha}"


SETTINGS = [Setting(seed, reach, alpha) for seed in SEEDS for reach in REACHES for alpha in ALPHAS]


def run(
    train: list[Path], test: list[Path], steps: int, ledger: Ledger, progress: Progress, device: torch.device
) -> None:
    """Train each seed's network for `steps` without the penalty, then a copy of it further for every setting."""
    study = _Study(train, test, steps, progress, device)
    for setting in progress.track(SETTINGS, description="Sweeping alpha"):
        result = ledger.get(str(setting), partial(study.measure, setting))
        progress.console.print(f"{setting}: {result['mpjpe']:.1f} mm")


class _Study:
    def __init__(self, train: list[Path], test: list[Path], steps: int, progress: Progress, device: torch.device):
        self._train_files, self._test_files, self._steps = train, test, steps
        self._progress, self._device = progress, device
        self._low_precision = hardware.has_fast_bfloat16(device)
        self._trained = lru_cache(1)(self._train_first)

    @cached_property
    def _windows(self) -> FilmedWindows:
        return FilmedWindows(corpus.load(self._progress.track(self._train_files, description="Reading motion")))

    @cached_property
    def _test(self) -> Batch:
        windows = FilmedWindows(corpus.load(self._test_files))
        count = min(_TEST_WINDOWS, self._steps * BATCH)
        return as_tensors(windows.draw(np.random.default_rng(0), count, SHAPE.frames), self._device)

    def measure(self, setting: Setting) -> Result:
        network, steps = copy.deepcopy(self._trained(setting.seed)), max(1, round(_FURTHER_SHARE * self._steps))
        self._train(
            network,
            [setting.seed, 1],
            setting.alpha,
            REACHES[setting.reach] * rate_shares(steps) / rate_shares(steps).sum(),
        )
        with torch.no_grad():
            joints = torch.cat([network(points, self._low_precision) for points in self._test["points"].split(256)])
        return objective.errors_mm(joints, self._test["joints"])

    def _train_first(self, seed: int) -> PoseFormerNetwork:
        torch.manual_seed(seed)
        network = PoseFormerNetwork(SHAPE).to(self._device)
        self._train(network, [seed, 0], 0, _FIRST_RATE * rate_shares(self._steps))
        return network

    def _train(self, network: PoseFormerNetwork, seed: list[int], alpha: float, rates: Array) -> None:
        """Runs with one seed see the same batches, so that only alpha differs between them."""
        rng, optimiser = np.random.default_rng(seed), torch.optim.Adam(network.parameters(), fused=True)
        for rate in rates.tolist():
            batch = as_tensors(self._windows.draw(rng, BATCH, SHAPE.frames), self._device)
            objective.loss(network(batch["points"], self._low_precision), batch["joints"], alpha).backward()
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
