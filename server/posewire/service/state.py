"""The state folder: small private files that outlive the server, and that replicas share."""

import errno
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from posewire_models.whole_files import replacing, retry_while_in_use
from posewire_protocol.errors import SetupError

Model = TypeVar("Model", bound=BaseModel)

_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT)


def open_state_dir(folder: Path) -> Path:
    """A full disk is let pass, since deleting recordings through the server is how the owner makes room."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(folder):
            pass
    except OSError as error:
        if error.errno not in _DISK_IS_FULL or not folder.is_dir():
            raise SetupError(f"cannot write in {folder} ({error.strerror}); choose another --state-dir") from None
    return folder


def check_writable(folder: Path) -> None:
    """Raises the OSError that a write would, without wearing the disk with one."""
    if not shutil.disk_usage(folder).free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if not os.access(folder, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))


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


def read_bytes(path: Path) -> bytes:
    """Of a file that another thread or server may be replacing."""
    return retry_while_in_use(path.read_bytes)


def read_json(path: Path) -> Any:
    """None if there is no such file, or a power cut left it empty."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads(read_bytes(path))
    return None


def read_model(path: Path, model: type[Model]) -> Model | None:
    """None if there is no such file, or its content is damaged or has a wrong value."""
    with suppress(FileNotFoundError, ValidationError):
        return model.model_validate_json(read_bytes(path))
    return None


def read_folder(folder: Path) -> Iterator[tuple[Path, Any]]:
    for path in sorted(folder.glob("*.json")):
        if (content := read_json(path)) is not None:
            yield path, content
