"""The training loop, which saves a checkpoint as it goes and carries on from one."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn

from posewire_models.training.checkpoint import CHECKPOINT_FILE, Checkpoint, read_checkpoint
from posewire_models.training.plan import check_same
from posewire_models.whole_files import check_replaceable
from posewire_protocol.errors import InputError

_SAVE_EVERY_S = 20
_REPORT_EVERY_STEPS = 1000

BatchT = TypeVar("BatchT")


class StageOptimiser(Protocol):
    def step(self, rate: float) -> None:
        """Apply the gradients, then clear them."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class TrainingStage(Generic[BatchT]):
    name: str
    steps: int
    optimiser: StageOptimiser
    batch: Callable[[int], BatchT]  # seeded by the step, so that a resumed run sees what an unbroken one would
    loss: Callable[[BatchT], Tensor]
    rate: Callable[[int], float]  # steps count from 1
    held_out_error: Callable[[], float] | None  # in millimetres


class TrainingRun:
    """A model, how far each stage has come, and the checkpoint that holds both."""

    def __init__(self, model: nn.Module, out: Path, asked: dict[str, Any], progress: Progress) -> None:
        self._model = model
        self._path = out / CHECKPOINT_FILE
        self._progress = progress
        saved = read_checkpoint(self._path)
        check_replaceable(self._path, lambda _: saved is not None, "a checkpoint of `posewire train`")
        self._checkpoint = saved or Checkpoint(asked)
        if saved:
            check_same(saved.asked, asked, out)
            model.load_state_dict(saved.weights)
            progress.console.print(f"Resuming after {self.steps_done} steps")

    @property
    def steps_done(self) -> int:
        return sum(self._checkpoint.done.values())

    def train(self, stage: TrainingStage[BatchT]) -> None:
        done = self._checkpoint.done.get(stage.name, 0)
        if 0 < done < stage.steps:
            stage.optimiser.load_state_dict(self._checkpoint.optimiser)
        task = self._progress.add_task(f"Training the {stage.name}", total=stage.steps, completed=done)
        saved_at = time.monotonic()
        recent_losses = []
        for step, batch in _prefetched(stage.batch, range(done + 1, stage.steps + 1)):
            loss = stage.loss(batch)
            if not loss.isfinite():
                raise InputError(f"training diverged at step {step}; start again with a lower --rate or --alpha")
            torch.autograd.backward(loss)
            stage.optimiser.step(stage.rate(step))
            recent_losses.append(loss.item())
            self._progress.advance(task)
            if step % _REPORT_EVERY_STEPS == 0 or step == stage.steps:
                self._report(stage, step, float(np.mean(recent_losses)))
                recent_losses.clear()
            if step in (1, stage.steps) or time.monotonic() - saved_at > _SAVE_EVERY_S:
                saved_at = time.monotonic()
                self._save(stage, step)

    def _report(self, stage: TrainingStage[BatchT], step: int, loss: float) -> None:
        score = f", held-out error {stage.held_out_error():.1f} mm" if stage.held_out_error else ""
        self._progress.console.print(f"{stage.name} step {step} of {stage.steps}: loss {loss:.4f}{score}")

    def _save(self, stage: TrainingStage[BatchT], step: int) -> None:
        self._checkpoint.done[stage.name] = step
        self._checkpoint.weights = self._model.state_dict()
        self._checkpoint.optimiser = stage.optimiser.state_dict()
        self._checkpoint.write(self._path)


def _prefetched(make: Callable[[int], BatchT], steps: range) -> Iterator[tuple[int, BatchT]]:
    """Each batch is made on another thread while the one before is trained on."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(make, steps.start)
        for step in steps:
            batch = coming.result()
            coming = maker.submit(make, step + 1)
            yield step, batch
