"""What a training run is asked to do. Importable without PyTorch, for the command line's defaults."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posewire_protocol.errors import InputError


@dataclass(frozen=True)
class Plan:
    ensemble_steps: int = 6_000
    refiner_steps: int = 24_000
    rate: float = 2e-3  # the highest learning rate
    alpha: float = 10.0  # weight of the body-proportions penalty
    seed: int = 0
    hold_out: tuple[str, ...] = ()  # patterns for files that are kept for validation
    start_from: str | None = None  # a model to train further


@dataclass(frozen=True)
class PoseFormerPlan:
    frames: int = 81
    steps: int | None = None  # without it, as many as make `POSEFORMER_EPOCHS`
    batch: int = 256
    rate: float = 2e-4  # the first learning rate
    alpha: float = Plan.alpha
    seed: int = 0
    hold_out: tuple[str, ...] = ()
    start_from: str | None = None


POSEFORMER_FRAMES = (9, 27, 81)
POSEFORMER_EPOCHS = 130
STUDY_STEPS = {"mocapnet": 700, "proportions": 1500}


def check_same(saved: dict[str, Any], asked: dict[str, Any], folder: Path) -> None:
    """Refuse to carry on from a run that was asked for something else."""
    if changed := [key for key, value in asked.items() if saved.get(key) != value]:
        raise InputError(
            f"{folder} holds a run with other {', '.join(changed)}; repeat its command to resume it, "
            "or choose another folder"
        )


def digest(names: Iterable[str]) -> str:
    """Stands for a run's data when it is resumed."""
    return hashlib.sha256("\n".join(names).encode()).hexdigest()
