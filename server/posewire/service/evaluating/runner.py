"""See one job through: wait for a free slot, run it in another process, and clear up."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress

from filelock import BaseFileLock

from posewire.service.evaluating.jobs import DIED, Job, JobFolder, try_lock
from posewire.service.evaluating.order import ORDER_FILE, REFUSAL_FILE, Order

RUNNING_AT_ONCE = 2  # among all replicas
NICENESS = 10
POLL_S = 0.05
_CRASHED = "the evaluation stopped unexpectedly, perhaps for lack of memory; the server's log may say more"


async def run(folder: JobFolder, job: Job, order: Order, lock: BaseFileLock) -> Job:
    """The job as it ended. Its lock is released."""
    ending: dict[str, object] = {"state": "failed", "error": DIED, "error_status": 503}
    slot, process = None, None
    try:
        (folder.scratch / ORDER_FILE).write_text(order.model_dump_json(), "utf-8")
        while not folder.cancel_flag.exists() and (process is None or process.poll() is None):
            if process is None and (slot := _free_slot(folder)):
                folder.update(job, state="running")
                process = _start(folder)
            await asyncio.sleep(POLL_S)
        ending = _ending(folder)
    finally:
        if process:
            process.kill()
            await asyncio.to_thread(process.communicate)
        if slot:
            slot.release()
        try:
            job = await asyncio.to_thread(folder.end, folder.read() or job, **ending)
        finally:
            folder.unlock(lock)
    return job


def _free_slot(folder: JobFolder) -> BaseFileLock | None:
    slots = (try_lock(folder.path.with_name(f"slot-{number}.lock")) for number in range(RUNNING_AT_ONCE))
    return next(filter(None, slots), None)


def _start(folder: JobFolder) -> subprocess.Popen[bytes]:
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


def _ending(folder: JobFolder) -> dict[str, object]:
    if folder.result.exists():
        return {"state": "done", "stage": None, "done": (job := folder.read()) and job.total}
    if folder.cancel_flag.exists():
        return {"state": "cancelled"}
    if (refusal := folder.scratch / REFUSAL_FILE).exists():
        return {"state": "failed", "error": refusal.read_text("utf-8"), "error_status": 422}
    return {"state": "failed", "error": _CRASHED, "error_status": 500}
