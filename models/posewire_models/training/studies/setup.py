"""What both studies are given, and the learning rate that both follow."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from posewire_models.training.data import corpus
from posewire_models.training.data.clip import TrainingClip
from posewire_protocol.arrays import Array

_WARM_UP_FRACTION = 0.05  # of the steps


@dataclass(frozen=True)
class StudySetup:
    train_files: list[Path]
    test_files: list[Path]
    steps: int  # for each network
    progress: Progress
    device: torch.device

    def read(self, files: list[Path]) -> list[TrainingClip]:
        return corpus.load(self.progress.track(files, description="Reading motion"))


def rate_schedule(steps: int) -> Array:
    """Each step's fraction of the highest rate: a quick rise, then a straight fall to zero."""
    done = (np.arange(steps) + 0.5) / steps
    return np.minimum(done / _WARM_UP_FRACTION, 1 - done)
