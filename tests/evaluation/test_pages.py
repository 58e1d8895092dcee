import re

import pytest
from playwright.sync_api import expect

from helpers import h36m
from helpers.browser import opened

DROP = """async (files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.querySelector("posewire-evaluate").dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture
def page(browser, server):
    with opened(browser, (900, 700)) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        yield page
    assert all(url.startswith((server.url, "data:", "blob:")) for url in asked)


def test_dropped_files_give_scores_a_report_and_a_csv(page, server, standard_files, standard):
    page.goto(server.url)
    zone = page.locator("posewire-evaluate")
    zone.locator("input[type=file]").set_input_files(standard_files[0])
    zone.get_by_role("button", name="Evaluate").click()
    expect(zone.get_by_role("alert")).to_contain_text("2D without 3D")

    page.evaluate(DROP, [(standard_files[1].name, list(standard_files[1].read_bytes()))])
    zone.get_by_role("button", name="Evaluate").click()
    expect(zone.locator("dd").first).to_have_text(f"{standard.mpjpe_mm:.1f}")
    page.reload()
    with page.expect_download() as download:
        zone.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "evaluation.csv"
    assert f"all,mean,{standard.mpjpe_mm}," in download.value.path().read_text()
    with page.expect_popup() as report:
        zone.get_by_role("link", name="report").click()
    expect(report.value.locator("figure")).to_have_count(6)


def test_options_reach_the_run_and_a_later_visit_finds_its_result(page, server, tmp_path):
    files = h36m.write_videopose3d(tmp_path, h36m.sessions(["S1", "S9"], ["Walking"], frames=40, cameras=1))
    page.goto(server.url)
    zone = page.locator("posewire-evaluate")
    zone.locator("input[type=file]").set_input_files(files)
    zone.get_by_label("Picture size").fill("large")
    zone.get_by_role("button", name="Evaluate").click()
    expect(zone.get_by_role("alert")).to_contain_text("size")
    zone.get_by_label("Picture size").fill("")
    zone.get_by_label("Subjects").fill("all")
    zone.get_by_role("combobox", name="Model").select_option("ensemble")
    zone.get_by_role("button", name="Evaluate").click()
    expect(zone.locator("#evaluation-result")).to_contain_text(re.compile("ensemble on .* on S1, S9"))
    mpjpe = zone.locator("dd").first.inner_text()

    page.evaluate("sessionStorage.clear()")
    page.reload()
    row = zone.locator("li", has_text="subjects all, model ensemble")
    expect(row).to_contain_text(f"MPJPE {mpjpe} mm")
    row.get_by_role("button", name="Show").click()
    expect(zone.locator("dd").first).to_have_text(mpjpe)
    page.on("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    expect(zone.locator("dd")).to_have_count(0)


def test_a_run_shows_progress_and_can_be_cancelled(page, server, long_files):
    page.goto(server.url)
    zone = page.locator("posewire-evaluate")
    zone.locator("input[type=file]").set_input_files(long_files)
    zone.get_by_role("button", name="Evaluate").click()
    expect(zone.get_by_role("status")).to_contain_text("Lifting to 3D")
    zone.get_by_role("button", name="Cancel").click()
    expect(zone.get_by_role("status")).to_have_text("Cancelled.")
    assert server.get("/evaluate/jobs").json()[0]["state"] == "cancelled"


def test_the_api_page_works_offline_and_can_upload(page, server, tmp_path):
    (path,) = h36m.write_mmpose(tmp_path, h36m.sessions(["S9"], ["Walking"], frames=10, cameras=1))
    page.goto(f"{server.url}/docs")
    operation = page.locator(".opblock-post", has=page.locator('[data-path="/evaluate"]'))
    operation.locator(".opblock-summary-control").click()
    operation.locator("input[type=file]").set_input_files(path)
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"frames": 10')
