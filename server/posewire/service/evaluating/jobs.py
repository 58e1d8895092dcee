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
from posewire_protocol.whole_files import replacing

ID_PATTERN = "^[0-9a-f]{16}$"
KEPT_JOBS = 50
DIED = "the server stopped before the job ended; start it again"


class Job(BaseModel):
    """An evaluation that runs in the background."""

    id: str
    state: Literal["uploading", "queued", "running", "done", "failed", "cancelled"] = "uploading"
    created_at: float = Field(description="Unix time")
    stage: Stage | None = None
    done: int = Field(default=0, description="Of the stage's files, while reading, or else of its frames")
    total: int = 0
    error: str | None = None
    error_status: int | None = Field(default=None, description="The status that `POST /evaluate` would have given")

    @property
    def has_ended(self) -> bool:
        return self.state in ("done", "failed", "cancelled")


def try_lock(path: Path) -> BaseFileLock | None:
    """The lock, if nobody holds it. Any thread may release it."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.lock_file = path, path.with_suffix(".lock")
        self.scratch, self.cancel_flag, self.result = path / "scratch", path / "cancel", path / "result.json"

    def read(self) -> Job | None:
        try:
            return Job.model_validate_json((self.path / "job.json").read_bytes())
        except (OSError, ValueError):
            return None

    def update(self, job: Job, **changes: object) -> Job:
        job = job.model_copy(update=changes)
        with replacing(self.path / "job.json") as path:
            path.write_text(job.model_dump_json(), "utf-8")
        return job

    def end(self, job: Job, **changes: object) -> Job:
        """The uploads are gone by the time that anybody reads that the job has ended."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        return self.update(job, **changes)

    def cancel(self) -> None:
        with suppress(FileNotFoundError):  # it has just been removed
            self.cancel_flag.touch()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def unlock(self, lock: BaseFileLock) -> None:
        lock.release()
        with suppress(OSError):
            self.lock_file.unlink()


class Jobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def create(self) -> tuple[JobFolder, Job, BaseFileLock]:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        folder = JobFolder(self.folder / secrets.token_hex(8))
        lock = try_lock(folder.lock_file)
        assert lock
        folder.scratch.mkdir(parents=True)
        return folder, folder.update(Job(id=folder.path.name, created_at=time.time())), lock

    def find(self, job_id: str) -> Job | None:
        """The job as it is now. One whose server has died is ended here."""
        folder = JobFolder(self.folder / job_id)
        job = folder.read()
        if not folder.path.is_dir() or (job and job.has_ended) or not (lock := try_lock(folder.lock_file)):
            return job
        try:
            if not (job := folder.read()):  # its server may have ended it a moment ago
                folder.remove()
            elif not job.has_ended:
                job = folder.end(job, state="failed", error=DIED, error_status=503)
            return job
        finally:
            folder.unlock(lock)

    def sweep(self) -> list[Job]:
        """All jobs, the newest first, after ending those of dead servers and dropping the oldest results."""
        found = filter(None, (self.find(path.name) for path in self.folder.glob("[0-9a-f]" * 16)))
        jobs = sorted(found, key=lambda job: -job.created_at)
        surplus = [job for job in jobs if job.has_ended][KEPT_JOBS:]
        for job in surplus:
            JobFolder(self.folder / job.id).remove()
        return [job for job in jobs if job not in surplus]
