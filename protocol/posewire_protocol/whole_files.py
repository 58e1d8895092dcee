"""Write a file whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which becomes `path` if the block ends well. Until then, readers see the old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        yield Path(scratch) / path.name
        (Path(scratch) / path.name).replace(path)
