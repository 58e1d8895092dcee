"""The state folder: small private files that outlive the server, and that replicas share."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from posewire_protocol.errors import SetupError
from posewire_protocol.whole_files import replacing


def open_state_dir(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        locked(folder).acquire().lock.release()
    except OSError as error:
        raise SetupError(f"cannot write in {folder} ({error.strerror}); choose another --state-dir") from None
    return folder


def locked(folder: Path) -> FileLock:
    """Hold this to read a file and then write it, so that no other replica comes between."""
    return FileLock(folder / "lock")


def write_private(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with replacing(path) as unfinished:
        unfinished.touch(0o600)
        unfinished.write_bytes(data)


def write_json(path: Path, content: Any) -> None:
    write_private(path, json.dumps(content).encode())


def read_json(path: Path) -> Any:
    """None if there is no such file, or a power cut left it empty."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return None


def read_folder(folder: Path) -> Iterator[tuple[Path, Any]]:
    for path in sorted(folder.glob("*.json")):
        if (content := read_json(path)) is not None:
            yield path, content
