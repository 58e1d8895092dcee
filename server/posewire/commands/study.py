"""`posewire study`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from posewire.commands.options import console
from posewire.commands.train import Threads, training
from posewire_models.training.plan import STUDY_STEPS


class Paper(StrEnum):
    MOCAPNET = "mocapnet"
    PROPORTIONS = "proportions"


def study(
    paper: Annotated[
        Paper,
        typer.Argument(case_sensitive=False, help="MocapNET's PCA sizes and methods, or the penalty's weights."),
    ],
    train: Annotated[Path, typer.Argument(exists=True, help="A folder of humanoid BVH files to train on.")],
    test: Annotated[Path, typer.Argument(exists=True, help="A folder of other people's, to score on.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for the results, tables and plots.")],
    steps: Annotated[
        int | None,
        typer.Option(min=1, help=f"Each network's budget. Default: {' and '.join(map(str, STUDY_STEPS.values()))}."),
    ] = None,
    threads: Threads = None,
) -> None:
    """Repeat one of the two papers' experiments, and print its tables. Run it again to resume."""
    with training() as progress:
        from posewire_models.training.studies.runner import run_study

        tables = run_study(paper, train, test, out, steps or STUDY_STEPS[paper], progress, threads)
    print(tables)
    console.print(f"The results, these tables and the plots are in {out}")
