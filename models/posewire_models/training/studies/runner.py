"""Run a study, and write its tables and plots."""

from pathlib import Path

from rich.progress import Progress

from posewire_models.training import hardware
from posewire_models.training.data import corpus
from posewire_models.training.plan import digest
from posewire_models.training.studies import mocapnet, mocapnet_report, proportions, proportions_report
from posewire_models.training.studies.ledger import Ledger
from posewire_models.whole_files import replacing
from posewire_protocol.errors import InputError

_STUDIES = {
    "mocapnet": (mocapnet.run, mocapnet_report.report),
    "proportions": (proportions.run, proportions_report.report),
}


def run_study(
    name: str, train: Path, test: Path, out: Path, steps: int, progress: Progress, threads: int | None = None
) -> str:
    """Carries on from any results in `out`. Returns the tables, in Markdown."""
    run, report = _STUDIES[name]
    files = {"train": corpus.find_files(train), "test": corpus.find_files(test)}
    if both := set(map(Path.resolve, files["train"])) & set(map(Path.resolve, files["test"])):
        raise InputError(f"{min(both)} would be both trained and scored on; keep the two folders apart")
    asked = {"steps": steps} | {part: digest(path.name for path in paths) for part, paths in files.items()}
    ledger = Ledger(out / f"{name}.json", asked)
    run(files["train"], files["test"], steps, ledger, progress, hardware.prepare(threads))
    tables = report(ledger.results, out)
    with replacing(out / f"{name}.md") as file:
        file.write_text(tables, encoding="utf-8")
    return tables
