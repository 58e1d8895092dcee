"""A room's recording: one line of JSON, and then frames of a fixed size, so that a file that is cut off still opens.

`python -m posewire.files.recording FILE > take.bvh` converts one.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from posewire.files.motion import FRAME, Motion
from posewire.files.writers import bvh_bytes
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

SUFFIX = ".poses"
VERSION = 1
_MAX_HEADER_BYTES = 1024
_CHUNK_FRAMES = 256  # a question that the first or last few frames answer should not read a whole file
_SHORTEST_TOES_M = 1e-3
_LOW_PRIORITY = 10  # as `nice` counts it; a conversion yields to live rooms


class RecordingVersion(BaseModel):
    """The part of the header that every version has."""

    version: int = Field(alias="posewire_recording")


class RecordingHeader(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    room: str
    started_at: float  # Unix time


def header_bytes(room: str, started_at: float) -> bytes:
    return json.dumps({"posewire_recording": VERSION, "room": room, "started_at": started_at}).encode() + b"\n"


def read(path: Path) -> tuple[RecordingHeader, Array]:
    """Its header, and its frames, which are read from the disk only when used. Some may not be `is_intact`."""
    with path.open("rb") as file:
        line = file.readline(_MAX_HEADER_BYTES)
    try:
        if RecordingVersion.model_validate_json(line).version != VERSION:
            raise InputError("this recording is from a later Posewire; update this one")
        header = RecordingHeader.model_validate_json(line)
    except ValidationError:
        raise InputError("this is not a Posewire recording") from None
    count = (path.stat().st_size - len(line)) // FRAME.itemsize
    if not count:  # NumPy cannot map nothing
        return header, np.zeros(0, FRAME)
    return header, np.memmap(path, FRAME, mode="r", offset=len(line), shape=(count,))


def is_intact(frames: Array) -> Array:
    """Which frames were wholly written. After a power cut, a file may have zeros from any byte of a frame onwards.

    The last number of a frame that is never zero is how far the right toes lie ahead of their ankle.
    """
    return np.isfinite(frames["t"]) & (frames["offsets"][:, -1, -1] > _SHORTEST_TOES_M)


def duration_s(frames: Array) -> float:
    """The time of the last intact frame."""
    for end in range(len(frames), 0, -_CHUNK_FRAMES):
        chunk = frames[max(end - _CHUNK_FRAMES, 0) : end]
        times = chunk["t"][is_intact(chunk)]
        if len(times):
            return float(times[-1])
    return 0.0


def has_poses(frames: Array) -> bool:
    """Whether anybody was tracked in an intact frame."""
    chunks = (frames[start : start + _CHUNK_FRAMES] for start in range(0, len(frames), _CHUNK_FRAMES))
    return any((chunk["tracked"] & is_intact(chunk)).any() for chunk in chunks)


def as_bvh(path: Path) -> bytes:
    _, frames = read(path)
    return bvh_bytes(Motion.from_frames(frames[is_intact(frames)]))


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY)
    try:
        sys.stdout.buffer.write(as_bvh(Path(sys.argv[1])))
    except InputError as error:
        sys.exit(str(error))
