"""Write a file whole or not at all, and never over something that we did not write."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from posewire_protocol.errors import InputError

T = TypeVar("T")

# Together a second: a reader or a virus scanner lets go of a file in much less.
_RETRIES = 100
_RETRY_PAUSE_S = 0.01


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which becomes `path` if the block ends well. Until then, readers see the old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        unfinished = Path(scratch) / path.name
        yield unfinished
        with unfinished.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        retry_while_in_use(lambda: unfinished.replace(path))


def retry_while_in_use(operation: Callable[[], T]) -> T:
    """Windows refuses to replace, open or delete a file while another process is at it, so wait a little for that."""
    for _ in range(_RETRIES if sys.platform == "win32" else 0):
        try:
            return operation()
        except PermissionError:
            time.sleep(_RETRY_PAUSE_S)
    return operation()


def check_replaceable(path: Path, is_earlier_output: Callable[[Path], bool], kind: str) -> None:
    """Refuse `path` as an output unless it is free, empty, or holds an earlier output of the same kind.

    `is_earlier_output` judges by the file's content, since a name proves nothing. `kind` completes "is not", as in
    "a BVH file that Posewire wrote". Call this before the work starts, so that a refusal costs the user no time.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.is_file() and path.stat().st_size and not is_earlier_output(path):
        raise InputError(f"{path} exists and is not {kind}, so it will not be replaced; move it, or use another name")


def first_bytes(path: Path, count: int) -> bytes:
    """The start of a file, which may be too large to read whole."""
    with path.open("rb") as file:
        return file.read(count)
