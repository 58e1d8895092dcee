import errno
import json
import sys
from pathlib import Path

import pytest

from helpers.server import run_to_end
from posewire.evaluation.options import Options
from posewire.service.evaluating import jobs, runner
from posewire.service.evaluating.jobs import JobFolder, Jobs
from posewire.service.evaluating.worker_input import WorkerInput


def test_only_the_newest_results_are_kept_and_never_at_a_live_jobs_cost(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "KEPT_JOBS", 2)
    store = Jobs(tmp_path)
    live_folder, live = store.create()
    ended = []
    for _ in range(4):
        folder, job = store.create()
        job.state = "done"
        folder.write_ended(job)
        folder.unlock()
        ended.append(job)
    assert store.sweep() == [ended[3], ended[2], live]
    assert len(list(tmp_path.iterdir())) == 4  # three jobs and one lock

    live_folder.unlock()
    assert store.find(live.id).state == "failed"
    assert not list(tmp_path.glob("*/scratch"))


def test_a_job_stored_by_the_first_release_is_listed(tmp_path):
    stored = {"id": "5f0c" * 4, "state": "done", "created_at": 1.7e9, "stage": None, "done": 40, "total": 40}
    stored |= {"error": None, "error_status": None}
    (tmp_path / stored["id"]).mkdir()
    (tmp_path / stored["id"] / "job.json").write_text(json.dumps(stored))
    (job,) = Jobs(tmp_path).sweep()
    assert job.model_dump().items() >= stored.items()


@pytest.mark.parametrize("operation", ["replace", "read_bytes"])
def test_on_windows_a_reader_and_the_writer_of_a_job_wait_for_each_other(operation, tmp_path, monkeypatch):
    """There, replacing a file that is open fails, and so does opening one that is being replaced."""
    store = Jobs(tmp_path)
    folder, job = store.create()
    real = getattr(Path, operation)
    refusals = [PermissionError(errno.EACCES, "Access is denied")] * 2

    def in_use_at_first(path, *arguments):
        if path.name == "job.json" and refusals:
            raise refusals.pop()
        return real(path, *arguments)

    job.state = "running"
    with monkeypatch.context() as patch:
        patch.setattr(Path, operation, in_use_at_first)
        patch.setattr(sys, "platform", "win32")
        folder.write(job)
        assert folder.read() == job
    assert not refusals
    folder.unlock()


def test_a_job_that_cannot_be_written_fails_with_the_cause_and_frees_its_slot(tmp_path, monkeypatch):
    def disk_is_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = Jobs(tmp_path)
    folder, job = store.create()
    monkeypatch.setattr(JobFolder, "write", disk_is_full)
    ended = run_to_end(runner.run(folder, job, WorkerInput(files=[], options=Options(), model="", detector_dir=None)))
    assert (ended.error_status, "No space left" in ended.error) == (507, True)
    assert [job.state for job in store.sweep()] == ["failed"]
    assert jobs.try_lock(tmp_path / "slot-0.lock")
