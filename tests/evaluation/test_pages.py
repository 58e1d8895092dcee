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
    zone.locator("input").set_input_files(standard_files[0])
    zone.get_by_role("button", name="Evaluate").click()
    expect(zone.get_by_role("alert")).to_contain_text("2D without 3D")

    page.evaluate(DROP, [(standard_files[1].name, list(standard_files[1].read_bytes()))])
    zone.get_by_role("button", name="Evaluate").click()
    expect(zone.locator("dd").first).to_have_text(f"{standard.mpjpe_mm:.1f}")
    page.reload()
    with page.expect_download() as download:
        zone.get_by_role("link", name="CSV").click()
    assert f"all,mean,{standard.mpjpe_mm}," in download.value.path().read_text()
    with page.expect_popup() as report:
        zone.get_by_role("link", name="report").click()
    expect(report.value.locator("figure")).to_have_count(6)


def test_a_run_shows_progress_and_can_be_cancelled(page, server, long_files):
    page.goto(server.url)
    zone = page.locator("posewire-evaluate")
    zone.locator("input").set_input_files(long_files)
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
