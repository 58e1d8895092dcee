"""A room's recording: one line of JSON, and then frames of a fixed size, so that a file that is cut off still opens.

`python -m posewire.files.recording FILE > take.bvh` converts one.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from posewire.files.motion import FRAME, to_bvh
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

SUFFIX, VERSION = ".poses", 1


def header(room: str, started_at: float) -> bytes:
    return json.dumps({"posewire_recording": VERSION, "room": room, "started_at": started_at}).encode() + b"\n"


def read(path: Path) -> tuple[dict[str, Any], Array]:
    """Its room and start, and its whole frames, which are read from the disk only when used."""
    with path.open("rb") as file:
        line = file.readline(1024)
    try:
        fields = json.loads(line)
        version = fields.pop("posewire_recording")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError("this is not a Posewire recording") from None
    if version != VERSION:
        raise InputError("this recording is from a later Posewire; update this one")
    count = (path.stat().st_size - len(line)) // FRAME.itemsize
    return fields, np.memmap(path, FRAME, "r", len(line), (count,)) if count else np.zeros(0, FRAME)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        sys.stdout.buffer.write(to_bvh(read(Path(sys.argv[1]))[1]).encode())
    except InputError as error:
        sys.exit(str(error))
