"""`posewire evaluate`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, cast, get_args

import typer
from rich import box
from rich.table import Table

from posewire.commands import options
from posewire.commands.options import console, progress_bar
from posewire.evaluation import tables
from posewire.evaluation.options import Options
from posewire.evaluation.report import Format, is_report, render
from posewire.evaluation.result import EvaluationResult
from posewire_models.lifter import DEFAULT_MODEL
from posewire_models.whole_files import check_replaceable, replacing
from posewire_protocol.errors import InputError


def evaluate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="2D, 3D and cameras; or folders or zips.")],
    out: Annotated[
        list[Path] | None, typer.Option("--out", "-o", help="Write a .json, .csv or .html instead. May be repeated.")
    ] = None,
    kind: Annotated[Format, typer.Option("--format", case_sensitive=False, help="What to print.")] = "json",
    subjects: Annotated[str | None, typer.Option(help="Such as S1,S5, or all. Default: S9 and S11 if present.")] = None,
    model: options.Model = DEFAULT_MODEL,
    offline: Annotated[bool, typer.Option("--offline", help="Let the model see future frames.")] = False,
    height: options.Height = None,
    focal_px: Annotated[float | None, typer.Option(help="Focal length in pixels. Default: solved.")] = None,
    size: options.Size = None,
    fps: options.Fps = None,
    layout: options.Layout = None,
    detector_dir: options.DetectorDir = None,
) -> None:
    """Score a model on Human3.6M's files, or on any keypoints or video with 3D truth."""
    from posewire.evaluation import dataset, run  # SciPy stays out of the other commands' start

    asked = Options(
        subjects=subjects, offline=offline, height=height, focal_px=focal_px, size=size, fps=fps, layout=layout
    )
    targets = {path: _checked_format(path, files) for path in out or []}
    with progress_bar() as bar:
        task = bar.add_task("Reading")

        def show(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage.title(), completed=done, total=total)

        result = run.evaluate(dataset.on_disk(files), asked, model, show, detector_dir)
    for target, target_kind in targets.items():
        with replacing(target) as path:
            path.write_bytes(render(result, target_kind).encode())
    if not targets:
        sys.stdout.buffer.write(render(result, kind).encode())
        sys.stdout.flush()
    _summarise(result)


def _checked_format(target: Path, files: list[Path]) -> Format:
    """The format that `target` is named for, if it may be written."""
    suffix = target.suffix.lower().removeprefix(".")
    if suffix not in get_args(Format):
        raise InputError(f"-o must name a .json, .csv or .html file, not {target}")
    kind = cast(Format, suffix)
    is_among_inputs = any(target.resolve().is_relative_to(path.resolve()) for path in files)
    if is_among_inputs and kind != "html":  # the next run would take it for keypoints
        raise InputError(f"{target} is among the inputs; write the result somewhere else")
    check_replaceable(target, partial(is_report, kind=kind), "the result of an evaluation")
    return kind


def _summarise(result: EvaluationResult) -> None:
    table = Table("Action (mm)", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for title in (*tables.COLUMNS.values(), "Frames"):
        table.add_column(title, justify="right", no_wrap=True)
    for action, scores in result.by_action.items():
        table.add_row(action, *tables.cells(scores))
    table.add_row("Mean", *tables.cells(result), style="bold")
    console.print(table, soft_wrap=False)
    console.print(f"{result.model} saw {'' if result.saw_future_frames else 'no '}future frames. {result.protocol}")
    for note in result.notes:
        console.print(note, style="yellow")
