"""See one job through: wait for a free slot, run it in another process, and clear up."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress

from filelock import BaseFileLock

from posewire.service.evaluating.jobs import SERVER_STOPPED, Job, JobFolder, try_lock
from posewire.service.evaluating.worker_input import DISK_FULL_EXIT_STATUS, INPUT_FILE, REFUSAL_FILE, WorkerInput

RUNNING_AT_ONCE = 2  # among all replicas
NICENESS = 10
POLL_S = 0.05
_CRASHED = "the evaluation stopped unexpectedly, perhaps for lack of memory; the server's log may say more"
_DISK_FULL = "the server's disk is full; delete some recordings or results, and start it again"


async def run(folder: JobFolder, job: Job, worker_input: WorkerInput) -> Job:
    """The job as it ended. Its folder is unlocked."""
    try:
        exit_status = await _run_worker(folder, job, worker_input)
        job = folder.read() or job  # with the worker's progress
        _record_outcome(folder, job, exit_status)
    except OSError as error:
        job.fail(507, f"the server cannot run the job: {error.strerror}")
    finally:
        if not job.has_ended:  # this task was cancelled
            job.fail(503, SERVER_STOPPED)
        try:
            await asyncio.to_thread(folder.write_ended, job)
        finally:
            folder.unlock()
    return job


async def _run_worker(folder: JobFolder, job: Job, worker_input: WorkerInput) -> int | None:
    """Its exit status, or None if the job was cancelled first."""
    (folder.scratch / INPUT_FILE).write_text(worker_input.model_dump_json(), "utf-8")
    slot = await _wait_for_slot(folder)
    if slot is None:
        return None
    try:
        job.state = "running"
        folder.write(job)
        process = _start_worker(folder)
        try:
            while process.poll() is None and not folder.cancel_flag.exists():
                await asyncio.sleep(POLL_S)
            return process.returncode
        finally:
            process.kill()
            await asyncio.to_thread(process.communicate)
    finally:
        slot.release()


async def _wait_for_slot(folder: JobFolder) -> BaseFileLock | None:
    """One of the lock files that limit how many jobs run at once, or None if the job is cancelled first."""
    while not folder.cancel_flag.exists():
        for number in range(RUNNING_AT_ONCE):
            if slot := try_lock(folder.path.with_name(f"slot-{number}.lock")):
                return slot
        await asyncio.sleep(POLL_S)
    return None


def _start_worker(folder: JobFolder) -> subprocess.Popen[bytes]:
    """At low priority, so that live rooms come first, and with its temporary files among the job's own."""
    settings = {"TMPDIR": str(folder.scratch), "OPENBLAS_NUM_THREADS": "1", "OPENCV_FFMPEG_LOGLEVEL": "-8"}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "posewire.service.evaluating.worker", folder.path],
        stdin=subprocess.PIPE,
        env=os.environ | settings,
        process_group=None if sys.platform == "win32" else 0,  # Ctrl+C is for the server, which then ends the job
        creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
    )
    if sys.platform != "win32":
        with suppress(OSError):  # the server's own priority is lower still
            os.setpriority(os.PRIO_PROCESS, process.pid, NICENESS)
    return process


def _record_outcome(folder: JobFolder, job: Job, exit_status: int | None) -> None:
    refusal_file = folder.scratch / REFUSAL_FILE
    if folder.result.exists():
        job.state = "done"
        job.stage = None
        job.done = job.total
    elif folder.cancel_flag.exists():
        job.state = "cancelled"
    elif exit_status == DISK_FULL_EXIT_STATUS:
        job.fail(507, _DISK_FULL)
    elif refusal_file.exists():
        job.fail(422, refusal_file.read_text("utf-8"))
    else:
        job.fail(500, _CRASHED)
