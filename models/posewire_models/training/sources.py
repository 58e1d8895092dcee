"""What a run trains on, and what it keeps back for validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from posewire_models.training.data import corpus
from posewire_models.training.data.corpus import MotionSource
from posewire_models.training.plan import digest
from posewire_protocol.errors import InputError


@dataclass(frozen=True)
class DataSplit:
    train: list[MotionSource]
    held_out: list[MotionSource]
    digest: str


def split(sources: Sequence[MotionSource], hold_out: tuple[str, ...]) -> DataSplit:
    """A folder stands for its BVH files. Patterns match a path inside its folder, or the name of a file or take."""
    named: list[tuple[str, MotionSource]] = []
    for given in sources:
        if isinstance(given, Path) and given.is_dir():
            named += [(path.relative_to(given).as_posix(), path) for path in corpus.find_files(given)]
        else:
            named.append((given.name, given))
    if unmatched := [pattern for pattern in hold_out if not any(fnmatch(name, pattern) for name, _ in named)]:
        raise InputError(f"--hold-out {unmatched[0]} matches no file; they are named like {named[0][0]}")
    data = DataSplit([], [], digest(name for name, _ in named))
    for name, source in named:
        is_held_out = any(fnmatch(name, pattern) for pattern in hold_out)
        (data.held_out if is_held_out else data.train).append(source)
    if not data.train:
        raise InputError("--hold-out leaves no file to train on")
    return data
