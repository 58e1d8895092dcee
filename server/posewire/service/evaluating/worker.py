"""The process that runs one job: `python -m posewire.service.evaluating.worker JOB_FOLDER`."""

import os
import shutil
import sys
import threading
import time
from pathlib import Path

import cv2

from posewire.evaluation.parts import Source
from posewire.evaluation.result import Stage
from posewire.evaluation.run import evaluate
from posewire.service.evaluating.jobs import JobFolder
from posewire.service.evaluating.order import ORDER_FILE, REFUSAL_FILE, Order
from posewire_protocol.errors import PosewireError
from posewire_protocol.whole_files import replacing

MAX_MEMORY_BYTES = 8 * 2**30
_PROGRESS_EVERY_S = 0.3


def main(folder: JobFolder) -> None:
    threading.Thread(target=_leave_with_server, args=(folder,), daemon=True).start()
    if sys.platform == "linux":  # cdflib and FFmpeg expand whatever they are given
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    cv2.setNumThreads(1)
    order, job = Order.model_validate_json((folder.scratch / ORDER_FILE).read_bytes()), folder.read()
    told_at = -_PROGRESS_EVERY_S

    def progress(stage: Stage, done: int, total: int) -> None:
        nonlocal told_at
        if job and (time.monotonic() - told_at > _PROGRESS_EVERY_S or not done):
            told_at = time.monotonic()
            folder.update(job, stage=stage, done=done, total=total)

    try:
        sources = [Source(*file) for file in order.files]
        result = evaluate(sources, order.options, order.model, progress, order.detector_dir)
    except (PosewireError, MemoryError) as error:
        reason = "the files need more memory than a job may take" if isinstance(error, MemoryError) else str(error)
        (folder.scratch / REFUSAL_FILE).write_text(reason, "utf-8", errors="replace")
    else:
        with replacing(folder.result) as path:
            path.write_text(result.model_dump_json(), "utf-8")


def _leave_with_server(folder: JobFolder) -> None:
    """The server holds the other end of standard input, so that ends when the server does, however it goes."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder.scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main(JobFolder(Path(sys.argv[1])))
