"""Recordings of rooms, kept in the state folder. `posewire.files.recording` has their format."""

import asyncio
import logging
import secrets
import sys
import time
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from posewire.files import recording
from posewire.files.motion import as_frames
from posewire.service.clock import LONGEST_FRAME_S
from posewire.service.frames import LiveFrame
from posewire.tracking.pose import Pose
from posewire_models.whole_files import retry_while_in_use
from posewire_protocol.api.rooms import Recording
from posewire_protocol.errors import InputError

LONGEST_S = 2 * 3600
_MAX_FRAMES = 500_000  # 320 MB, which converts within an ordinary computer's memory
_LONGEST_PAUSE_S = 600  # a longer step is a change of the sender's clock
_DISK_PATIENCE_S = 5  # frames wait in memory this long for a disk that refuses them

_log = logging.getLogger("posewire")


class RecordingClock:
    """Time passes as on the camera's clock, and as on the server's from one camera or headset to the next."""

    def __init__(self) -> None:
        self._now_s = 0.0
        self._last: LiveFrame | None = None
        self._is_steady = False  # the last step was as short as a frame

    def advance(self, frame: LiveFrame) -> float:
        """The frame's time, in seconds since the first."""
        if self._last:
            self._now_s += self._step_s(self._last, frame)
        self._last = frame
        return self._now_s

    def _step_s(self, last: LiveFrame, frame: LiveFrame) -> float:
        if frame.camera != last.camera:
            self._is_steady = False
            return frame.at - last.at
        step_s = frame.t - last.t
        # One long step among ordinary ones is a pause. Without those, the sender may not be counting seconds.
        longest_s = _LONGEST_PAUSE_S if self._is_steady else LONGEST_FRAME_S
        self._is_steady = 0 < step_s < LONGEST_FRAME_S
        return step_s if 0 < step_s < longest_s else frame.received - last.received


class Recorder:
    """One running recording. Once it has started, a disk error shows as `trouble`, and is never raised."""

    def __init__(self, path: Path, room: str) -> None:
        self.summary = Recording(id=path.stem, room=room, started_at=time.time(), seconds=0, has_poses=False)
        self.trouble: str | None = None
        self._path = path
        self._clock = RecordingClock()
        self._poses: list[Pose] = []
        self._times_s: list[float] = []
        self._frame_count = 0
        self._unwritten = bytearray()
        self._written_at = time.perf_counter()  # when the disk last took all that there was

        with ExitStack() as opened:
            opened.callback(self._tidy_up)
            opened.enter_context(_running_lock(path))
            path.touch(0o600, exist_ok=False)
            self._file = opened.enter_context(path.open("wb", buffering=0))
            self._unwritten += recording.header_bytes(room, self.summary.started_at)
            self._write()
            self._opened = opened.pop_all()

    @property
    def must_end(self) -> bool:
        has_lost_the_disk = self.trouble is not None and time.perf_counter() - self._written_at > _DISK_PATIENCE_S
        return has_lost_the_disk or self.summary.seconds >= LONGEST_S or self._frame_count >= _MAX_FRAMES

    def add(self, frame: LiveFrame, pose: Pose) -> None:
        time_s = self._clock.advance(frame)
        if self._frame_count and time_s <= self.summary.seconds:  # a headset stood in for this frame, which came late
            return
        self._poses.append(pose)
        self._times_s.append(time_s)
        self._frame_count += 1
        self.summary.seconds = time_s
        if pose.tracked and not self.summary.has_poses:
            self.summary.has_poses = True

    def flush(self) -> None:
        """Hand what is new to the system, after which it outlives a killed server."""
        frames = as_frames(self._poses)
        frames["t"] = self._times_s
        self._unwritten += frames.tobytes()
        self._poses = []
        self._times_s = []
        try:
            self._write()
        except OSError as error:
            self.trouble = f"The recording cannot be written ({error.strerror}), so its end is missing."
        else:
            self.trouble = None

    def close(self) -> None:
        self.flush()
        try:
            self._opened.close()
        except OSError as error:  # a network disk may report a failed write only now
            self.trouble = f"The recording could not be finished ({error.strerror}), so its end may be missing."
        if self.trouble:
            _log.error("%s: %s", self.summary.id, self.trouble)
            with suppress(OSError, InputError):
                self.summary = _read_summary(self._path)

    def _write(self) -> None:
        while self._unwritten:
            del self._unwritten[: self._file.write(self._unwritten)]
        self._written_at = time.perf_counter()

    def _tidy_up(self) -> None:
        with suppress(OSError):  # what stays behind does no harm, and goes when the recording is deleted
            _lock_path(self._path).unlink(missing_ok=True)
            if not self._frame_count:
                self._path.unlink(missing_ok=True)


class Recordings:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "recordings"
        self._one_conversion = asyncio.Lock()

    def start(self, room: str) -> Recorder:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return Recorder(self._path(f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"), room)

    def all(self) -> list[Recording]:
        """The newest first."""
        found = (self.find(path.stem) for path in self._folder.glob(f"*{recording.SUFFIX}"))
        return sorted(filter(None, found), key=lambda summary: -summary.started_at)

    def find(self, recording_id: str) -> Recording | None:
        path = self._path(recording_id)
        with suppress(FileNotFoundError, InputError):
            return _cached_summary(path, path.stat().st_size)
        return None

    def is_running(self, recording_id: str) -> bool:
        """In this server, or in any other that shares the state folder."""
        path = self._path(recording_id)
        if not _lock_path(path).exists():  # and making it would fail on a full disk
            return False
        try:
            with _running_lock(path):
                return False  # its server was killed
        except Timeout:
            return True

    def delete(self, recording_id: str) -> None:
        path = self._path(recording_id)
        retry_while_in_use(lambda: path.unlink(missing_ok=True))  # a listing may be reading it
        _lock_path(path).unlink(missing_ok=True)

    async def as_bvh(self, recording_id: str) -> bytes:
        """Converted by another process, since a long one would make live rooms stutter."""
        command = (sys.executable, "-P", "-m", recording.__name__, self._path(recording_id))
        pipe = asyncio.subprocess.PIPE
        async with self._one_conversion:
            process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
            text, complaint = await process.communicate()
        if process.returncode:
            last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(last_line)
        return text

    def _path(self, recording_id: str) -> Path:
        return self._folder / f"{recording_id}{recording.SUFFIX}"


def _lock_path(path: Path) -> Path:
    return path.with_suffix(".lock")


def _running_lock(path: Path) -> FileLock:
    """Held while the recording at `path` is written. The system releases it if the server dies."""
    return FileLock(_lock_path(path), timeout=0, thread_local=False)


@lru_cache(maxsize=4096)  # the dashboard lists the recordings every second, and a file changes only by growing
def _cached_summary(path: Path, size: int) -> Recording:
    return _read_summary(path)


def _read_summary(path: Path) -> Recording:
    header, frames = recording.read(path)
    return Recording(
        id=path.stem,
        room=header.room,
        started_at=header.started_at,
        seconds=recording.duration_s(frames),
        has_poses=recording.has_poses(frames),
    )
