"""The folder that training writes to, in which it replaces only what it wrote before."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from posewire_models.training.plan import Plan, PoseFormerPlan
from posewire_models.whole_files import check_replaceable, replacing
from posewire_protocol.errors import InputError

_RECORD_FILE = "training.json"
_SCORES_KEY = "validation_mm"


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{out} cannot be a folder, since a file is in the way; use another name") from None


def read_json_object(path: Path) -> dict[str, Any]:
    """Empty for a file that holds anything else."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def check_record_replaceable(out: Path) -> None:
    kind = "a record that `posewire train` wrote"
    check_replaceable(out / _RECORD_FILE, lambda path: _SCORES_KEY in read_json_object(path), kind)


def write_record(out: Path, plan: Plan | PoseFormerPlan, scores: dict[str, float]) -> None:
    """Keep what a finished run was asked, and how it did on the held-out files, beside its model."""
    with replacing(out / _RECORD_FILE) as unfinished:
        unfinished.write_text(json.dumps(asdict(plan) | {_SCORES_KEY: scores}, indent=2) + "\n")
