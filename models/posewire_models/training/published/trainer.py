"""Train PoseFormer with the proportions penalty."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress
from torch import nn

from posewire_models.poseformer import POSEFORMER_FILE
from posewire_models.training import hardware, sources
from posewire_models.training.data import corpus
from posewire_models.training.data.recording import Recording
from posewire_models.training.onnx_files import write_onnx
from posewire_models.training.plan import POSEFORMER_EPOCHS, PoseFormerPlan, write_record
from posewire_models.training.published import objective
from posewire_models.training.published.network import JOINTS, PoseFormerNetwork, Shape
from posewire_models.training.published.windows import FilmedWindows, RecordedWindows, Windows
from posewire_models.training.run import CHECKPOINT, Batch, Run, Stage, as_tensors
from posewire_protocol.errors import InputError

_WEIGHT_DECAY, _DECAY_AN_EPOCH = 0.1, 0.98
_VALIDATION_BATCHES = 8


def train(
    motion: sources.Motion, out: Path, plan: PoseFormerPlan, progress: Progress, threads: int | None = None
) -> dict[str, float]:
    """Train on `motion`, or carry on from `out`'s checkpoint, and export to `out`. Returns any held-out errors."""
    data, device = sources.split(motion, plan.hold_out), hardware.prepare(threads)
    network, low_precision = _starting_network(plan).to(device), hardware.has_fast_bfloat16(device)
    run = Run(network, out, asdict(plan) | {"files": data.digest}, progress)
    windows, held = _windows(data.train, progress), _windows(data.held, progress) if data.held else None
    epoch = -(-windows.count // plan.batch)

    def batch(step: int, source: Windows = windows) -> Batch:
        return as_tensors(source.draw(np.random.default_rng([plan.seed, step]), plan.batch, plan.frames), device)

    @torch.no_grad()
    def held_out_errors() -> dict[str, float]:
        if held is None:
            return {}
        batches = [batch(number, held) for number in range(_VALIDATION_BATCHES)]
        joints = torch.cat([network.eval()(own["points"]) for own in batches])
        network.train()
        return objective.errors_mm(joints, torch.cat([own["joints"] for own in batches]))

    stage = Stage(
        "PoseFormer",
        POSEFORMER_EPOCHS * epoch if plan.steps is None else plan.steps,
        _AdamW(network),
        batch,
        loss=lambda own: objective.loss(network(own["points"], low_precision), own["joints"], plan.alpha),
        rate=lambda step: plan.rate * _DECAY_AN_EPOCH ** ((step - 1) // epoch),
        held_out_error=(lambda: held_out_errors()["mpjpe"]) if held else None,
    )
    run.train(stage)
    scores = held_out_errors()
    write_onnx(network, torch.zeros(2, plan.frames, JOINTS, 2), out / POSEFORMER_FILE, layout=windows.layout)
    write_record(out, plan, scores)
    return scores


def _starting_network(plan: PoseFormerPlan) -> PoseFormerNetwork:
    torch.manual_seed(plan.seed)
    network = PoseFormerNetwork(Shape(plan.frames))
    if plan.start_from:
        path = Path(plan.start_from) / CHECKPOINT
        earlier = torch.load(path, "cpu", weights_only=True) if path.is_file() else {"asked": {}}
        if earlier["asked"].get("frames") != plan.frames:
            raise InputError(f"--start-from must be a folder written by `posewire train --poseformer {plan.frames}`")
        network.load_state_dict(earlier["weights"])
    return network


def _windows(chosen: list[Path | Recording], progress: Progress) -> Windows:
    if recordings := [source for source in chosen if isinstance(source, Recording)]:
        return RecordedWindows(recordings)
    return FilmedWindows(corpus.load(progress.track(chosen, description="Reading motion")))


class _AdamW:
    def __init__(self, network: nn.Module) -> None:
        self._adam = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)

    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return self._adam.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state)
