"""The process that runs one job: `python -m posewire.service.evaluating.worker JOB_FOLDER`."""

import errno
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import cv2

from posewire.evaluation.parts import InputFile
from posewire.evaluation.result import Stage
from posewire.evaluation.run import evaluate
from posewire.service.evaluating.jobs import Job, JobFolder
from posewire.service.evaluating.worker_input import DISK_FULL_EXIT_STATUS, INPUT_FILE, REFUSAL_FILE, WorkerInput
from posewire_models.whole_files import replacing
from posewire_protocol.errors import PosewireError

MAX_MEMORY_BYTES = 8 * 2**30
_PROGRESS_EVERY_S = 0.3


def main(folder: JobFolder) -> None:
    threading.Thread(target=_exit_with_server, args=(folder,), daemon=True).start()
    _limit_memory()
    cv2.setNumThreads(1)
    try:
        if job := folder.read():
            _evaluate(folder, job)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(DISK_FULL_EXIT_STATUS)


def _evaluate(folder: JobFolder, job: Job) -> None:
    """Leaves a result or a refusal."""
    given = WorkerInput.model_validate_json((folder.scratch / INPUT_FILE).read_bytes())
    reported_at = time.monotonic()

    def report_progress(stage: Stage, done: int, total: int) -> None:
        nonlocal reported_at
        is_new_stage = stage != job.stage
        job.stage = stage
        job.done = done
        job.total = total
        if is_new_stage or time.monotonic() - reported_at > _PROGRESS_EVERY_S:
            reported_at = time.monotonic()
            with suppress(OSError):  # a missed report is no reason to lose the run
                folder.write(job)

    try:
        sources = [InputFile(*file) for file in given.files]
        result = evaluate(sources, given.options, given.model, report_progress, given.detector_dir)
    except (PosewireError, MemoryError) as error:
        reason = "the files need more memory than a job may take" if isinstance(error, MemoryError) else str(error)
        (folder.scratch / REFUSAL_FILE).write_text(reason, "utf-8", errors="replace")
        return
    job.mpjpe_mm = result.mpjpe_mm
    folder.write(job)
    with replacing(folder.result) as path:
        path.write_text(result.model_dump_json(), "utf-8")


def _limit_memory() -> None:
    """cdflib and FFmpeg expand whatever they are given."""
    if sys.platform == "linux":
        import resource

        soft_limit, _ = resource.getrlimit(resource.RLIMIT_DATA)
        if soft_limit == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def _exit_with_server(folder: JobFolder) -> None:
    """The server holds the other end of standard input, so that ends when the server does, however it goes."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder.scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main(JobFolder(Path(sys.argv[1])))
