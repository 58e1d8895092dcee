"""Train the lifter: the ensemble on single frames, then the refiner on sequences."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from posewire_models.training import export, hardware, losses, measures, sources
from posewire_models.training.data import corpus, postures
from posewire_models.training.data.clip import RATE, Clip
from posewire_models.training.data.filming import film
from posewire_models.training.data.sampler import Sampler
from posewire_models.training.network.body import LIMB_JOINTS, Body
from posewire_models.training.network.lifter import Lifter, Sizes
from posewire_models.training.optimiser import Optimiser
from posewire_models.training.plan import Plan, write_record
from posewire_models.training.run import Batch, Run, Stage, as_tensors

# Sequences and frames in a batch. The refiner takes turns: many short ones for variety, then fewer long ones.
_SHAPES = {"ensemble": [(1024, 2)], "refiner": [(176, 12), (64, 32)]}
_MADE_UP_PER_CAPTURED = 3  # seconds of made-up postures for each second of motion capture
_WARM_UP_STEPS, _DECAY_SHARE = 100, 0.9


def train(
    motion: sources.Motion, out: Path, plan: Plan, progress: Progress, threads: int | None = None
) -> dict[str, float]:
    """Train on `motion`, or carry on from `out`'s checkpoint, and export to `out`.

    Returns each stage's P-MPJPE in millimetres on the held-out files, if there are any.
    """
    data, teacher = sources.split(motion, plan.hold_out), _Teacher(plan, hardware.prepare(threads))
    run = Run(teacher.lifter, out, asdict(plan) | {"files": data.digest}, progress)
    sampler = _with_postures(corpus.load(progress.track(data.train, description="Reading motion")), plan, progress)
    validation = teacher.batch(Sampler(corpus.load(data.held), []), [(400, 48)], 0) if data.held else None
    if not (run.steps_done or plan.start_from):
        teacher.fit_pca(teacher.batch(sampler, [(8000, 2)], 0))
    run.train(teacher.stage("ensemble", plan.ensemble_steps, sampler, validation))
    run.train(teacher.stage("refiner", plan.refiner_steps, sampler, validation))
    scores = {stage: teacher.score(stage, validation) for stage in _SHAPES} if validation else {}
    export.export(teacher.lifter, out)
    write_record(out, plan, scores)
    return scores


def _with_postures(captured: list[Clip], plan: Plan, progress: Progress) -> Sampler:
    rng = np.random.default_rng(plan.seed)
    count = 1 + _MADE_UP_PER_CAPTURED * sum(len(clip.root) for clip in captured) // (RATE * postures.SECONDS)
    rounds = progress.track(range(count), description="Making postures")
    return Sampler(captured, [postures.synthesise(rng) for _ in rounds])


class _Teacher:
    """The lifter, and how each of its stages is fed, corrected and scored."""

    def __init__(self, plan: Plan, device: torch.device) -> None:
        self._plan, self._device = plan, device
        torch.manual_seed(plan.seed)
        self.lifter = (export.load(plan.start_from) if plan.start_from else Lifter(Sizes())).to(device)
        self.lifter.low_precision = hardware.has_fast_bfloat16(device)

    def batch(self, sampler: Sampler, shapes: list[tuple[int, int]], step: int) -> Batch:
        shape = shapes[step % len(shapes)]
        rng = np.random.default_rng([self._plan.seed, step, *shape])
        return as_tensors(film(rng, sampler.draw(rng, *shape)), self._device)

    def stage(self, name: str, steps: int, sampler: Sampler, validation: Batch | None) -> Stage:
        return Stage(
            name,
            steps,
            Optimiser(getattr(self.lifter, name), self.lifter.low_precision),
            batch=partial(self.batch, sampler, _SHAPES[name]),
            loss=lambda batch: losses.loss(self._predict(name, batch), batch, self._plan.alpha),
            rate=lambda step: self._plan.rate * min(1, step / _WARM_UP_STEPS, (1.005 - step / steps) / _DECAY_SHARE),
            held_out_error=partial(self.score, name, validation) if validation else None,
        )

    @torch.no_grad()
    def score(self, stage: str, batch: Batch) -> float:
        limbs = (joints[..., LIMB_JOINTS, :] for joints in (self._predict(stage, batch).joints, batch["joints"]))
        return round(1000 * measures.aligned_error(*limbs).mean().item(), 1)

    @torch.no_grad()
    def fit_pca(self, batch: Batch) -> None:
        self.lifter.ensemble.fit_pca(batch["points"], self.lifter.view(batch["points"], batch["context"]))

    def _predict(self, stage: str, batch: Batch) -> Body:
        if stage == "ensemble":
            return self.lifter.single_frames(batch["points"], batch["context"])
        return self.lifter.forward(batch["points"], batch["context"], batch["devices"], met=batch["met"])[0]
