from posewire.service.evaluating import jobs
from posewire.service.evaluating.jobs import Jobs


def test_only_the_newest_results_are_kept_and_never_at_a_live_jobs_cost(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "KEPT_JOBS", 2)
    store, ended = Jobs(tmp_path), []
    _, live, held = store.create()
    for _ in range(4):
        folder, job, lock = store.create()
        ended.append(folder.end(job, state="done"))
        folder.unlock(lock)
    assert store.sweep() == [ended[3], ended[2], live]
    assert len(list(tmp_path.iterdir())) == 4  # three jobs and one lock

    held.release()
    assert store.find(live.id).state == "failed"
    assert not list(tmp_path.glob("*/scratch"))
