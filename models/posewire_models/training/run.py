"""The training loop, and the checkpoint that lets it survive being killed."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn

from posewire_models.training.plan import check_same
from posewire_models.whole_files import replacing
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

CHECKPOINT = "checkpoint.pt"
_SAVE_EVERY_S, _REPORT_EVERY = 20, 1000

Batch = dict[str, Tensor]


class Stepper(Protocol):
    def step(self, rate: float) -> None:
        """Apply the gradients, then clear them."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Stage:
    name: str
    steps: int
    optimiser: Stepper
    batch: Callable[[int], Batch]  # seeded by the step, so that a resumed run sees what an unbroken one would
    loss: Callable[[Batch], Tensor]
    rate: Callable[[int], float]  # steps count from 1
    held_out_error: Callable[[], float] | None  # in millimetres


def as_tensors(arrays: dict[str, Array], device: torch.device) -> Batch:
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


class Run:
    """A model, how far each stage has come, and the checkpoint that holds both."""

    def __init__(self, model: nn.Module, out: Path, asked: dict[str, Any], progress: Progress) -> None:
        self._model, self._path, self._progress = model, out / CHECKPOINT, progress
        self._state: dict[str, Any] = {"asked": asked, "done": {}}
        out.mkdir(parents=True, exist_ok=True)
        if self._path.exists():
            self._state = torch.load(self._path, next(model.parameters()).device, weights_only=True)
            check_same(self._state["asked"], asked, out)
            model.load_state_dict(self._state["weights"])
            progress.console.print(f"Resuming after {self.steps_done} steps")

    @property
    def steps_done(self) -> int:
        return sum(self._state["done"].values())

    def train(self, stage: Stage) -> None:
        done = self._state["done"].get(stage.name, 0)
        if 0 < done < stage.steps:
            stage.optimiser.load_state_dict(self._state["optimiser"])
        task = self._progress.add_task(f"Training the {stage.name}", total=stage.steps, completed=done)
        saved, recent = time.monotonic(), []
        for step, batch in _made_ahead(stage.batch, range(done + 1, stage.steps + 1)):
            value = stage.loss(batch)
            if not value.isfinite():
                raise InputError(f"training diverged at step {step}; start again with a lower --rate or --alpha")
            torch.autograd.backward(value)
            stage.optimiser.step(stage.rate(step))
            recent.append(value.item())
            self._progress.advance(task)
            if step % _REPORT_EVERY == 0 or step == stage.steps:
                score = f", held-out error {stage.held_out_error():.1f} mm" if stage.held_out_error else ""
                loss, recent = np.mean(recent), []
                self._progress.console.print(f"{stage.name} step {step} of {stage.steps}: loss {loss:.4f}{score}")
            if step in (1, stage.steps) or time.monotonic() - saved > _SAVE_EVERY_S:
                self._state["done"][stage.name], saved = step, time.monotonic()
                self._state |= {"weights": self._model.state_dict(), "optimiser": stage.optimiser.state_dict()}
                with replacing(self._path) as file:
                    torch.save(self._state, file)


def _made_ahead(make: Callable[[int], Batch], steps: range) -> Iterator[tuple[int, Batch]]:
    """Each batch is made on another thread while the one before is trained on."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(make, steps.start)
        for step in steps:
            batch, coming = coming.result(), maker.submit(make, step + 1)
            yield step, batch
