"""Jobs as folders, so that every replica that shares the state folder sees and can cancel them.

ID.lock          held by the server that runs the job; the system frees it if that server dies
ID/job.json      the Job
ID/scratch/      the uploads and everything made from them, until the job ends
ID/cancel        asks the server that runs it to stop
ID/result.json
"""

import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, Field

from posewire.evaluation.result import Stage
from posewire.service.state import read_model
from posewire_models.whole_files import replacing

_ID_HEX_DIGITS = 16
ID_PATTERN = f"^[0-9a-f]{{{_ID_HEX_DIGITS}}}$"
KEPT_JOBS = 50
NAMED_FILES = 3  # enough to tell one job from another in a list
SERVER_STOPPED = "the server stopped before the job ended; start it again"


class Job(BaseModel):
    """An evaluation that runs in the background."""

    id: str
    state: Literal["uploading", "queued", "running", "done", "failed", "cancelled"] = "uploading"
    created_at: float = Field(description="Unix time")
    file_names: list[str] = Field(default=[], description=f"Of its first {NAMED_FILES} files")
    file_count: int | None = None
    options: dict[str, str | bool | float] = Field(default={}, description="Those that are not at their defaults")
    stage: Stage | None = None
    done: int = Field(default=0, description="Of the stage's files, while reading, or else of its frames")
    total: int = 0
    mpjpe_mm: float | None = Field(default=None, description="The result's")
    error: str | None = None
    error_status: int | None = Field(default=None, description="The status that `POST /evaluate` would have given")

    @property
    def has_ended(self) -> bool:
        return self.state in ("done", "failed", "cancelled")

    def fail(self, status: int, cause: str) -> None:
        self.state = "failed"
        self.error_status = status
        self.error = cause


def try_lock(path: Path) -> BaseFileLock | None:
    """The lock, if nobody holds it. Any thread may release it."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


class JobFolder:
    """One job's files. Only the holder of its lock, and that server's worker, write the job."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / "scratch"
        self.cancel_flag = path / "cancel"
        self.result = path / "result.json"
        self._job_file = path / "job.json"
        self._lock_file = path.with_suffix(".lock")
        self._lock: BaseFileLock | None = None

    def try_lock(self) -> bool:
        self._lock = try_lock(self._lock_file)
        return self._lock is not None

    def unlock(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None
        with suppress(OSError):
            self._lock_file.unlink()

    def read(self) -> Job | None:
        return read_model(self._job_file, Job)

    def write(self, job: Job) -> None:
        with replacing(self._job_file) as path:
            path.write_text(job.model_dump_json(), "utf-8")

    def write_ended(self, job: Job) -> None:
        """The uploads are gone by the time that anybody reads that the job has ended."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        with suppress(OSError):  # readers then find an unlocked job that has not ended, and report it as failed
            self.write(job)

    def cancel(self) -> None:
        with suppress(FileNotFoundError):  # it has just been removed
            self.cancel_flag.touch()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


class Jobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def folder_of(self, job_id: str) -> JobFolder:
        return JobFolder(self._folder / job_id)

    def create(self) -> tuple[JobFolder, Job]:
        """The folder is locked, and the caller must unlock it."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        job = Job(id=secrets.token_hex(_ID_HEX_DIGITS // 2), created_at=time.time())
        folder = self.folder_of(job.id)
        folder.try_lock()  # nobody else knows the id yet
        try:
            folder.scratch.mkdir(parents=True)
            folder.write(job)
        except OSError:
            folder.remove()
            folder.unlock()
            raise
        return folder, job

    def find(self, job_id: str) -> Job | None:
        """The job as it is now. One whose server has died is ended here."""
        folder = self.folder_of(job_id)
        job = folder.read()
        if (job and job.has_ended) or not folder.path.is_dir() or not folder.try_lock():
            return job
        try:
            job = folder.read()  # its server may have ended it a moment ago
            if job is None:
                folder.remove()
            elif not job.has_ended:
                job.fail(503, SERVER_STOPPED)
                folder.write_ended(job)
            return job
        finally:
            folder.unlock()

    def sweep(self) -> list[Job]:
        """All jobs, the newest first, after ending those of dead servers and dropping the oldest results."""
        found = (self.find(path.name) for path in self._folder.glob("[0-9a-f]" * _ID_HEX_DIGITS))
        jobs = sorted(filter(None, found), key=lambda job: job.created_at, reverse=True)
        surplus = [job for job in jobs if job.has_ended][KEPT_JOBS:]
        for job in surplus:
            self.folder_of(job.id).remove()
        return [job for job in jobs if job not in surplus]
