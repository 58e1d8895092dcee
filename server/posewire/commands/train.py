"""`posewire train`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import MofNCompleteColumn, Progress

from posewire.commands.options import console
from posewire_models.training.plan import POSEFORMER_EPOCHS, POSEFORMER_FRAMES, Plan, PoseFormerPlan
from posewire_protocol.errors import InputError, SetupError

if TYPE_CHECKING:
    from posewire_models.training.data.corpus import MotionSource

Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads. Default: all cores.")]


def _count(about: str, panel: str, least: int = 0) -> Any:
    return typer.Option(min=least, help=about, rich_help_panel=panel)


_OURS = "Posewire's own model"
_PUBLISHED = "PoseFormer as published"


def train(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", exists=True, help="Humanoid BVH files, or Human3.6M's; or folders of them."),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for the checkpoint and the ONNX files.")],
    subjects: Annotated[
        str | None, typer.Option(help="Human3.6M subjects to train on, such as S1,S5. Default: all but S9 and S11.")
    ] = None,
    hold_out: Annotated[
        list[str] | None, typer.Option(help="Validate on what matches, such as 'cmu_13/*' or 'S8/*'. Repeatable.")
    ] = None,
    start_from: Annotated[str | None, typer.Option(help="Train this model further: refiner, or a folder.")] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            min=0, max=0.1, help=f"Top learning rate. Default: {Plan.rate}; PoseFormer {PoseFormerPlan.rate}."
        ),
    ] = None,
    alpha: Annotated[float, typer.Option(min=0, help="Weight of the body-proportions penalty.")] = Plan.alpha,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the weights and the data.")] = Plan.seed,
    threads: Threads = None,
    ensemble_steps: Annotated[
        int | None, _count(f"For the first stage. Default: {Plan.ensemble_steps}.", _OURS)
    ] = None,
    refiner_steps: Annotated[int | None, _count(f"For the second. Default: {Plan.refiner_steps}.", _OURS)] = None,
    poseformer: Annotated[
        int | None,
        typer.Option(metavar="9|27|81", help="Train it instead, on this many frames.", rich_help_panel=_PUBLISHED),
    ] = None,
    steps: Annotated[int | None, _count(f"Default: {POSEFORMER_EPOCHS} epochs' worth.", _PUBLISHED, 1)] = None,
    batch: Annotated[int | None, _count(f"Windows a step. Default: {PoseFormerPlan.batch}.", _PUBLISHED, 1)] = None,
) -> None:
    """Train the ensemble and the refiner, or PoseFormer, and export ONNX. Run it again to resume."""
    common = _given(rate=rate, alpha=alpha, seed=seed, hold_out=tuple(hold_out or ()), start_from=start_from)
    ours = _given(ensemble_steps=ensemble_steps, refiner_steps=refiner_steps)
    theirs = _given(steps=steps, batch=batch)
    if poseformer not in (None, *POSEFORMER_FRAMES):
        raise InputError(f"--poseformer takes 9, 27 or 81 frames, not {poseformer}")
    if poseformer and ours:
        raise InputError("--ensemble-steps and --refiner-steps are not for --poseformer; use --steps")
    if theirs and not poseformer:
        raise InputError("--steps and --batch are for --poseformer; use --ensemble-steps and --refiner-steps")
    with training() as progress:
        from posewire_models.training import trainer
        from posewire_models.training.published import trainer as published

        motion = _motion(data, subjects)
        if poseformer:
            published.train(motion, out, PoseFormerPlan(poseformer, **theirs, **common), progress, threads)
        else:
            trainer.train(motion, out, Plan(**ours, **common), progress, threads)
    console.print(
        f"Done. Use it with: posewire {'evaluate FILE...' if poseformer else 'track INPUT -o OUT'} --model {out}"
    )


@contextmanager
def training() -> Iterator[Progress]:
    """Progress bars for work that imports the `train` extra, and a clear error where that is not installed."""
    try:
        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
            yield progress
    except ModuleNotFoundError as error:
        raise SetupError(f'training needs {error.name}; in the checkout, run: pip install ".[train]"') from None


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _motion(data: list[Path], subjects: str | None) -> "Sequence[MotionSource]":
    from posewire.evaluation import dataset, h36m
    from posewire_models.training.data.corpus import bvh_files
    from posewire_models.training.data.h36m_takes import TRUTH_LAYOUT, H36mTake

    if with_bvh := [path for path in data if bvh_files(path)]:
        if others := [path for path in data if path not in with_bvh]:
            raise InputError(f"{with_bvh[0]} is BVH, but {others[0]} is not; train on one kind, then --start-from that")
        if subjects:
            raise InputError("--subjects is for Human3.6M's files; leave BVH files out with --hold-out")
        return data
    if empty := [path for path in data if path.is_dir() and not any(path.iterdir())]:
        raise InputError(f"no .bvh files in {empty[0]}, and none of Human3.6M's")
    takes = dataset.load(data, re.findall(r"[^\s,;]+", subjects or ""), on_note=partial(console.print, style="yellow"))
    if not (takes := [take for take in takes if subjects or take.subject not in h36m.TEST_SUBJECTS]):
        raise InputError("these files hold only the test subjects, S9 and S11; add the others, or name --subjects")
    if takes[0].truth_layout != TRUTH_LAYOUT:
        raise InputError(f"training needs truth in the {TRUTH_LAYOUT} layout, not {takes[0].truth_layout}")
    names = ", ".join(dict.fromkeys(take.subject or "an unnamed subject" for take in takes))
    console.print(f"Read {sum(len(take.truth) for take in takes):,} frames of {names}")
    return [
        H36mTake(f"{take.subject}/{take.name}", take.layout, take.keypoints, take.truth, take.times, take.size)
        for take in takes
    ]
