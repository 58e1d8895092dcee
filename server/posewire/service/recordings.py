"""Recordings of rooms, kept in the state folder. `posewire.files.recording` has their format."""

import asyncio
import logging
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path

from posewire.files import recording
from posewire.files.motion import as_frames
from posewire.service.frames import Frame
from posewire.tracking.pose import Pose
from posewire_protocol.api.rooms import Recording
from posewire_protocol.errors import InputError

LONGEST_S, _MOST_FRAMES = 2 * 3600, 500_000
_LONGEST_STEP_S = 600


class Recorder:
    """Time passes as on the camera's clock, and as on the server's from one camera or headset to the next."""

    def __init__(self, path: Path, room: str) -> None:
        self.summary = Recording(id=path.stem, room=room, started_at=time.time(), seconds=0)
        path.touch(0o600, exist_ok=False)
        self._path, self._file = path, path.open("wb", buffering=0)
        self._file.write(recording.header(room, self.summary.started_at))
        self._poses: list[Pose] = []
        self._times: list[float] = []
        self._last: Frame | None = None
        self._count, self._now_s = 0, 0.0

    def add(self, frame: Frame, pose: Pose) -> None:
        last, self._last = self._last, frame
        if last and frame.sender is not last.sender:
            self._now_s += frame.at - last.at
        elif last:
            step_s = frame.t - last.t
            self._now_s += step_s if 0 < step_s < _LONGEST_STEP_S else frame.received - last.received
        if not last or self._now_s > self.summary.seconds:  # a headset stood in for frames that come late
            self.summary.seconds = self._now_s
            self._poses.append(pose)
            self._times.append(self._now_s)

    def flush(self) -> bool:
        """Hand what is new to the system, after which it outlives a killed server. False if the recording must end."""
        frames = as_frames(self._poses)
        frames["t"], self._poses, self._times = self._times, [], []
        self._count += len(frames)
        try:
            is_whole = self._file.write(frames.tobytes()) == frames.nbytes
        except OSError:
            is_whole = False
        if not is_whole:
            logging.getLogger("posewire").error("The recording %s ends here: the disk is full.", self.summary.id)
        return is_whole and self.summary.seconds < LONGEST_S and self._count < _MOST_FRAMES

    def close(self) -> None:
        self.flush()
        self._file.close()
        if not self._count:
            self._path.unlink(missing_ok=True)


class Recordings:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "recordings"
        self._one_at_a_time = asyncio.Lock()

    def start(self, room: str) -> Recorder:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return Recorder(self._path(f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"), room)

    def all(self) -> list[Recording]:
        """The newest first."""
        found = (self.find(path.stem) for path in self._folder.glob(f"*{recording.SUFFIX}"))
        return sorted(filter(None, found), key=lambda summary: -summary.started_at)

    def find(self, recording_id: str) -> Recording | None:
        with suppress(FileNotFoundError, InputError):
            fields, frames = recording.read(self._path(recording_id))
            return Recording(id=recording_id, seconds=frames["t"][-1] if len(frames) else 0, **fields)
        return None

    def delete(self, recording_id: str) -> None:
        self._path(recording_id).unlink(missing_ok=True)

    async def as_bvh(self, recording_id: str) -> bytes:
        """Converted by another process, since a long one would make live rooms stutter."""
        async with self._one_at_a_time:
            command, pipe = (
                (sys.executable, "-P", "-m", recording.__name__, self._path(recording_id)),
                asyncio.subprocess.PIPE,
            )
            process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
            text, complaint = await process.communicate()
        if process.returncode:
            raise InputError(complaint.decode(errors="replace").strip().rpartition("\n")[2])
        return text

    def _path(self, recording_id: str) -> Path:
        return self._folder / f"{recording_id}{recording.SUFFIX}"
