"""Run a study, and write its tables and plots."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rich.progress import Progress

from posewire_models.training import hardware, out_folder
from posewire_models.training.data import corpus
from posewire_models.training.plan import digest
from posewire_models.training.studies import figures, mocapnet, mocapnet_report, proportions, proportions_report
from posewire_models.training.studies.results import SavedResults, StudyResult
from posewire_models.training.studies.setup import StudySetup
from posewire_models.whole_files import check_replaceable, replacing
from posewire_protocol.errors import InputError


class _Study(NamedTuple):
    run: Callable[[StudySetup, SavedResults], None]
    report: Callable[[dict[str, StudyResult], Path], str]
    plot_files: tuple[str, ...]


_STUDIES = {
    "mocapnet": _Study(mocapnet.run, mocapnet_report.report, (mocapnet_report.SCREE_FILE, mocapnet_report.ERROR_FILE)),
    "proportions": _Study(proportions.run, proportions_report.report, (proportions_report.PLOT_FILE,)),
}


def run_study(
    name: str, train: Path, test: Path, out: Path, steps: int, progress: Progress, threads: int | None = None
) -> str:
    """Carries on from any results in `out`. Returns the tables, in Markdown."""
    study = _STUDIES[name]
    files = {"train": corpus.find_files(train), "test": corpus.find_files(test)}
    if both := set(map(Path.resolve, files["train"])) & set(map(Path.resolve, files["test"])):
        raise InputError(f"{min(both)} would be both trained and scored on; keep the two folders apart")
    out_folder.make_folder(out)
    tables_file = out / f"{name}.md"
    check_replaceable(tables_file, figures.holds_tables, "just the tables that `posewire study` wrote")
    for plot_file in study.plot_files:
        check_replaceable(out / plot_file, figures.holds_plots, "a plot that `posewire study` drew")
    asked = {"steps": steps} | {part: digest(path.name for path in paths) for part, paths in files.items()}
    saved = SavedResults(out / f"{name}.json", asked)

    study.run(StudySetup(files["train"], files["test"], steps, progress, hardware.prepare(threads)), saved)
    tables = study.report(saved.results, out)
    with replacing(tables_file) as unfinished:
        unfinished.write_text(tables, encoding="utf-8")
    return tables
