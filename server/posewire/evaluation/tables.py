"""A result as rows, and as CSV."""

import csv
import io
from collections.abc import Iterator

from posewire.evaluation.result import EvaluationResult, Scores

COLUMNS = {
    "mpjpe_mm": "MPJPE",
    "p_mpjpe_mm": "P-MPJPE",
    "n_mpjpe_mm": "N-MPJPE",
    "mpjve_mm": "MPJVE",
    "bone_length_mm": "Bone",
    "pck_percent": "PCK %",
    "auc_percent": "AUC %",
}


def groups(result: EvaluationResult) -> dict[str, dict[str, Scores]]:
    return {"action": result.by_action, "subject": result.by_subject, "joint": result.by_joint}


def cells(scores: Scores) -> list[str]:
    """The figures under COLUMNS, and then the frames, for people to read."""
    values = [getattr(scores, column) for column in COLUMNS]
    return [*("-" if value is None else f"{value:.1f}" for value in values), f"{scores.frames:,}"]


def to_csv(result: EvaluationResult) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(_rows(result))
    return text.getvalue()


def _rows(result: EvaluationResult) -> Iterator[list[object]]:
    of_the_run = {
        "model": _as_text(result.model),
        "saw_future_frames": str(result.saw_future_frames).lower(),
        "protocol": result.protocol,
        "cameras": _as_text(" ".join(result.cameras)),
    }
    yield ["group", "name", *COLUMNS, "frames", *of_the_run]
    for group, members in ({"all": {"mean": result}} | groups(result)).items():
        for name, scores in members.items():
            figures = [getattr(scores, column) for column in COLUMNS]
            yield [group, _as_text(name), *figures, scores.frames, *of_the_run.values()]


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
