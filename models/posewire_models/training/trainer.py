"""Train the lifter: the ensemble on single frames, then the refiner on sequences."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
from rich.progress import Progress

from posewire_models import pose_errors
from posewire_models.training import export, hardware, losses, out_folder, sources
from posewire_models.training.data import corpus, postures
from posewire_models.training.data.clip import RATE, TrainingClip
from posewire_models.training.data.corpus import MotionSource
from posewire_models.training.data.filming import LifterBatch, film
from posewire_models.training.data.sampler import Sampler
from posewire_models.training.network.body import LIMB_JOINTS, BodyPrediction
from posewire_models.training.network.lifter import LifterNetwork, LifterSizes
from posewire_models.training.optimiser import MuonWithAdam
from posewire_models.training.plan import Plan
from posewire_models.training.run import TrainingRun, TrainingStage

StageName = Literal["ensemble", "refiner"]


class BatchShape(NamedTuple):
    sequences: int
    frames: int


# The refiner alternates: many short sequences for variety, then fewer long ones.
_BATCH_SHAPES: dict[StageName, list[BatchShape]] = {
    "ensemble": [BatchShape(1024, 2)],
    "refiner": [BatchShape(176, 12), BatchShape(64, 32)],
}
_VALIDATION_SHAPE = BatchShape(400, 48)
_PCA_SHAPE = BatchShape(8000, 2)
_SYNTHETIC_PER_CAPTURED = 3  # seconds of synthetic postures for each second of motion capture
_MOST_SYNTHETIC_CLIPS = 3000  # more add little variety, and minutes to the start
_WARM_UP_STEPS = 100
_DECAY_FRACTION = 0.9  # the last steps, over which the rate falls in a straight line
_DECAY_ENDS_AT = 1.005  # of the steps, so that the last one still moves


def train(
    motion: Sequence[MotionSource], out: Path, plan: Plan, progress: Progress, threads: int | None = None
) -> dict[str, float]:
    """Train on `motion`, or carry on from `out`'s checkpoint, and export to `out`.

    Returns each stage's P-MPJPE in millimetres on the held-out files, if there are any.
    """
    data = sources.split(motion, plan.hold_out)
    out_folder.make_folder(out)
    out_folder.check_record_replaceable(out)
    export.check_folder(out)
    device = hardware.prepare(threads)
    torch.manual_seed(plan.seed)
    network = export.load(plan.start_from) if plan.start_from else LifterNetwork(LifterSizes())
    trainer = LifterTrainer(network, plan, device)
    run = TrainingRun(network, out, asdict(plan) | {"files": data.digest}, progress)

    captured = corpus.load(progress.track(data.train, description="Reading motion"))
    sampler = Sampler(captured, _synthetic_clips(captured, plan.seed, progress))
    del captured  # the sampler has its own copy, and a corpus can be gigabytes
    validation = trainer.batch(Sampler(corpus.load(data.held_out), []), [_VALIDATION_SHAPE]) if data.held_out else None
    if not (run.steps_done or plan.start_from):
        trainer.fit_pca(trainer.batch(sampler, [_PCA_SHAPE]))
    run.train(trainer.stage("ensemble", plan.ensemble_steps, sampler, _BATCH_SHAPES["ensemble"], validation))
    run.train(trainer.stage("refiner", plan.refiner_steps, sampler, _BATCH_SHAPES["refiner"], validation))

    scores: dict[str, float] = {name: trainer.score(name, validation) for name in _BATCH_SHAPES} if validation else {}
    export.export(network, out)
    out_folder.write_record(out, plan, scores)
    return scores


def _synthetic_clips(captured: list[TrainingClip], seed: int, progress: Progress) -> list[TrainingClip]:
    rng = np.random.default_rng(seed)
    captured_frames = sum(len(clip.root) for clip in captured)
    count = min(1 + _SYNTHETIC_PER_CAPTURED * captured_frames // (RATE * postures.SECONDS), _MOST_SYNTHETIC_CLIPS)
    return [postures.synthesise(rng) for _ in progress.track(range(count), description="Making postures")]


class LifterTrainer:
    """How each of a lifter's stages is fed, corrected and scored."""

    def __init__(self, network: LifterNetwork, plan: Plan, device: torch.device) -> None:
        self._network = network.to(device)
        self._network.low_precision = hardware.has_fast_bfloat16(device)
        self._plan = plan
        self._device = device

    def batch(self, sampler: Sampler, shapes: list[BatchShape], step: int = 0) -> LifterBatch:
        shape = shapes[step % len(shapes)]
        rng = np.random.default_rng([self._plan.seed, step, *shape])
        return film(rng, sampler, *shape).to(self._device)

    def stage(
        self, name: StageName, steps: int, sampler: Sampler, shapes: list[BatchShape], validation: LifterBatch | None
    ) -> TrainingStage[LifterBatch]:
        def rate(step: int) -> float:
            return self._plan.rate * min(1, step / _WARM_UP_STEPS, (_DECAY_ENDS_AT - step / steps) / _DECAY_FRACTION)

        return TrainingStage(
            name,
            steps,
            MuonWithAdam(self._network.get_submodule(name), self._network.low_precision),
            batch=partial(self.batch, sampler, shapes),
            loss=lambda batch: losses.loss(self._predict(name, batch), batch, self._plan.alpha),
            rate=rate,
            held_out_error=partial(self.score, name, validation) if validation else None,
        )

    @torch.no_grad()
    def score(self, name: StageName, batch: LifterBatch) -> float:
        """The limb joints' P-MPJPE, in millimetres."""
        predicted = self._predict(name, batch).joints.flatten(0, 1)[:, LIMB_JOINTS].cpu().numpy()
        truth = batch.joints.flatten(0, 1)[:, LIMB_JOINTS].cpu().numpy()
        return round(1000 * float(pose_errors.distances(pose_errors.aligned(predicted, truth), truth).mean()), 1)

    @torch.no_grad()
    def fit_pca(self, batch: LifterBatch) -> None:
        self._network.ensemble.fit_pca(batch.points, self._network.view(batch.points, batch.context))

    def _predict(self, name: StageName, batch: LifterBatch) -> BodyPrediction:
        if name == "ensemble":
            return self._network.single_frames(batch.points, batch.context)
        return self._network.forward(batch.points, batch.context, batch.devices, history=batch.history)[0]
