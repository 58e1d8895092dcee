"""What a run trains on, and what it keeps back for validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from posewire_models.training.data import corpus
from posewire_models.training.data.recording import Recording
from posewire_models.training.plan import digest
from posewire_protocol.errors import InputError

Motion = Sequence[Path] | Sequence[Recording]  # BVH files and folders of them, or Human3.6M's recordings


@dataclass(frozen=True)
class Split:
    train: list[Path | Recording]
    held: list[Path | Recording]
    digest: str


def split(motion: Motion, hold_out: tuple[str, ...]) -> Split:
    """Patterns match a file's path inside its folder, or the name of a file or recording."""
    named: list[tuple[str, Path | Recording]] = []
    for given in motion:
        if isinstance(given, Path) and given.is_dir():
            named += [(path.relative_to(given).as_posix(), path) for path in corpus.find_files(given)]
        else:
            named.append((given.name, given))
    if unmatched := [pattern for pattern in hold_out if not any(fnmatch(name, pattern) for name, _ in named)]:
        raise InputError(f"--hold-out {unmatched[0]} matches no file; they are named like {named[0][0]}")
    chosen = Split([], [], digest(name for name, _ in named))
    for name, source in named:
        (chosen.held if any(fnmatch(name, pattern) for pattern in hold_out) else chosen.train).append(source)
    if not chosen.train:
        raise InputError("--hold-out leaves no file to train on")
    return chosen
