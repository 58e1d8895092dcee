import csv
import json
import subprocess
import sys

import pytest

from helpers import h36m
from helpers.server import posewire
from posewire.evaluation.report import is_report, render

HOSTILE = "=<script>document.title='ran'</script>"


def test_it_prints_the_same_json_and_a_table_for_people(standard_files, standard):
    done = posewire("evaluate", *standard_files)
    assert json.loads(done.stdout) == standard.model_dump()
    assert f"{standard.mpjpe_mm:.1f}" in done.stderr
    assert "saw no future frames" in done.stderr


def test_it_writes_each_format_and_names_stay_text(tmp_path):
    files = h36m.write_videopose3d(tmp_path / "in", h36m.sessions(["S9"], [HOSTILE], frames=20, cameras=1))
    done = posewire("evaluate", *files, "--offline", "-o", tmp_path / "a.CSV", "-o", tmp_path / "new/a.html")
    assert (done.returncode, done.stdout) == (0, "")
    rows = list(csv.DictReader((tmp_path / "a.CSV").read_text().splitlines()))
    assert [row["group"] for row in rows] == ["all", "action", "subject", *["joint"] * 17]
    assert (rows[1]["name"], rows[1]["saw_future_frames"]) == (f"'{HOSTILE}", "true")
    assert "<script>" not in (tmp_path / "new/a.html").read_text()


def test_it_never_writes_over_an_input(tmp_path):
    (clip,) = h36m.write_clips(tmp_path, h36m.sessions(["S9"], ["Walking"], frames=5, cameras=1))
    before, done = clip.read_text(), posewire("evaluate", tmp_path, "-o", clip)
    assert (done.returncode, clip.read_text()) == (1, before)
    assert "among the inputs" in done.stderr


def test_it_replaces_an_earlier_result_and_no_other_file(standard, tmp_path):
    first, second = h36m.write_clips(tmp_path, h36m.sessions(["S9"], ["Walking"], frames=5, cameras=2))
    before = first.read_text()
    assert "will not be replaced" in posewire("evaluate", "-o", first, second).stderr
    assert first.read_text() == before

    (tmp_path / "result.json").write_text(render(standard, "json"))
    assert posewire("evaluate", "-o", tmp_path / "result.json", second).returncode == 0
    assert json.loads((tmp_path / "result.json").read_text())["frames"] == 5


@pytest.mark.parametrize("kind", ["json", "csv", "html"])
def test_a_result_is_known_by_its_content(standard, tmp_path, kind):
    (tmp_path / "a").write_text(render(standard, kind), "utf-8")
    assert [other for other in ("json", "csv", "html") if is_report(tmp_path / "a", other)] == [kind]


def test_the_report_stands_alone(browser, standard, tmp_path):
    (tmp_path / "report.html").write_text(render(standard, "html"), "utf-8")
    with browser.new_page() as page:
        asked, complaints = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        assert (len(asked), complaints) == (1, [])
        assert page.locator("dd").first.inner_text() == f"{standard.mpjpe_mm:.1f}"
        assert page.locator("figure").count() == 6
        assert page.locator("figure path").first.bounding_box()["height"] > 50
        assert "trained on Human3.6M" in page.locator("tr", has_text="46.8").inner_text()


@pytest.mark.parametrize("module", ["posewire.commands.main", "posewire.service.evaluating.routes"])
def test_serving_does_not_import_what_only_evaluation_needs(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"av", "scipy", "h5py", "cdflib", "jinja2", "matplotlib", "torch"} & set(loaded)
