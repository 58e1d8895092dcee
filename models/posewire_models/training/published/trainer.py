"""Train PoseFormer with the proportions penalty."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress
from torch import nn

from posewire_models.poseformer import LAYOUT_KEY, POSEFORMER_FILE
from posewire_models.training import hardware, onnx_files, out_folder, sources
from posewire_models.training.checkpoint import CHECKPOINT_FILE, read_checkpoint
from posewire_models.training.data import corpus
from posewire_models.training.data.corpus import MotionSource
from posewire_models.training.data.h36m_takes import H36mTake
from posewire_models.training.plan import POSEFORMER_EPOCHS, PoseFormerPlan
from posewire_models.training.published import objective
from posewire_models.training.published.network import JOINTS, PoseFormerNetwork, PoseFormerShape
from posewire_models.training.published.windows import FilmedWindows, RecordedWindows, WindowBatch, Windows
from posewire_models.training.run import TrainingRun, TrainingStage
from posewire_protocol.errors import InputError

_WEIGHT_DECAY = 0.1
_RATE_DECAY_AN_EPOCH = 0.98
_VALIDATION_BATCHES = 8


def train(
    motion: Sequence[MotionSource], out: Path, plan: PoseFormerPlan, progress: Progress, threads: int | None = None
) -> dict[str, float]:
    """Train on `motion`, or carry on from `out`'s checkpoint, and export to `out`. Returns any held-out errors."""
    data = sources.split(motion, plan.hold_out)
    out_folder.make_folder(out)
    out_folder.check_record_replaceable(out)
    onnx_files.check_model_replaceable(out / POSEFORMER_FILE, LAYOUT_KEY)
    device = hardware.prepare(threads)
    low_precision = hardware.has_fast_bfloat16(device)
    network = _starting_network(plan).to(device)
    run = TrainingRun(network, out, asdict(plan) | {"files": data.digest}, progress)
    windows = _windows(data.train, progress)
    held_out = _windows(data.held_out, progress) if data.held_out else None
    steps_an_epoch = math.ceil(windows.count / plan.batch)

    def draw(step: int, source: Windows = windows) -> WindowBatch:
        return source.draw(np.random.default_rng([plan.seed, step]), plan.batch, plan.frames).to(device)

    @torch.no_grad()
    def held_out_errors() -> dict[str, float]:
        if held_out is None:
            return {}
        batches = [draw(number, held_out) for number in range(_VALIDATION_BATCHES)]
        joints = torch.cat([network.eval()(batch.points) for batch in batches])
        network.train()
        return objective.errors_mm(joints, torch.cat([batch.joints for batch in batches]))

    stage = TrainingStage[WindowBatch](
        "PoseFormer",
        POSEFORMER_EPOCHS * steps_an_epoch if plan.steps is None else plan.steps,
        _AdamW(network),
        batch=draw,
        loss=lambda batch: objective.loss(network(batch.points, low_precision), batch.joints, plan.alpha),
        rate=lambda step: plan.rate * _RATE_DECAY_AN_EPOCH ** ((step - 1) // steps_an_epoch),
        held_out_error=(lambda: held_out_errors()["mpjpe"]) if held_out else None,
    )
    run.train(stage)
    scores = held_out_errors()
    example = torch.zeros(2, plan.frames, JOINTS, 2)
    onnx_files.write_onnx(network, example, out / POSEFORMER_FILE, **{LAYOUT_KEY: windows.layout})
    out_folder.write_record(out, plan, scores)
    return scores


def _starting_network(plan: PoseFormerPlan) -> PoseFormerNetwork:
    torch.manual_seed(plan.seed)
    network = PoseFormerNetwork(PoseFormerShape(plan.frames))
    if plan.start_from:
        earlier = read_checkpoint(Path(plan.start_from) / CHECKPOINT_FILE)
        if earlier is None or earlier.asked.get("frames") != plan.frames:
            raise InputError(f"--start-from must be a folder written by `posewire train --poseformer {plan.frames}`")
        network.load_state_dict(earlier.weights)
    return network


def _windows(chosen: list[MotionSource], progress: Progress) -> Windows:
    if takes := [source for source in chosen if isinstance(source, H36mTake)]:
        return RecordedWindows(takes)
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
