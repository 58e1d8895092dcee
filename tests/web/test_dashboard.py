import itertools
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from helpers.background import repeating
from helpers.browser import opened, state_is, until
from helpers.scenes import DEMO, DEMO_SIZE
from helpers.server import eventually, running_server
from posewire_client import Camera


@pytest.fixture
def page(browser):
    with opened(browser, (600, 500)) as page:
        yield page


def top_of_the_left_side(page):
    """The highest row with the figure's orange in it, or 0."""
    picture = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR).astype(int)[190:]
    return int((picture[..., 2] - picture[..., 0] > 80).any(1).argmax())


@contextmanager
def filming(server, room):
    """A camera that goes on sending."""
    step_s = 0.05
    times = itertools.count(step=step_s)
    with (
        Camera(server.url, room, layout=DEMO["layout"], size=DEMO_SIZE) as camera,
        repeating(lambda: camera.send_keypoints(DEMO["keypoints"][0], next(times)), step_s),
    ):
        yield


def status_of(server, room):
    return server.get(f"/rooms/{room}").json()


def set_height(page, centimetres):
    page.locator("#height").fill(str(centimetres))
    page.keyboard.press("Enter")


def test_a_newcomer_sees_the_demo_but_works_their_own_room_until_the_server_goes(page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with running_server("--demo", "--room", "den", lan=True) as server:
        page.goto(server.url)
        state_is(page, "Demo")
        expect(page.locator("#room")).to_have_value("den")
        expect(page.locator("#invited")).to_have_text("to room den")
        expect(page.locator("#stages")).to_contain_text("tracking")
        eventually(lambda: float(page.inner_text("#rate")) > 0)
        assert float(page.inner_text("#latency")) > 0
        tops = [eventually(lambda: top_of_the_left_side(page))]
        eventually(lambda: tops.append(top_of_the_left_side(page)) or np.ptp(tops) > 30)
        assert min(tops) > 0

        set_height(page, 182)
        eventually(lambda: status_of(server, "den").get("height_m") == 1.82)
        assert "height_m" not in status_of(server, "demo")
        with filming(server, "den"):
            state_is(page, "Tracking")
        state_is(page, "Waiting for a camera")
        page.get_by_role("button", name="Record").click()
        expect(page.locator("#record")).to_contain_text("Stop")
        assert "recording" in status_of(server, "den")

    state_is(page, "Not connected")
    expect(page.locator("#record")).to_have_text("Record")
    expect(page.locator("#rooms li")).to_have_count(0)
    expect(page.locator("#qr")).to_be_hidden()
    assert all(url.startswith(server.url) for url in requested)


def test_the_room_changes_only_when_the_user_says_so(page, server, room):
    with filming(server, room):
        page.goto(server.url)
        state_is(page, "Tracking")
        expect(page.locator("#room")).to_have_value(room)
    with filming(server, f"{room}-housemate"):
        expect(page.locator("#other-camera")).to_contain_text(f"{room}-housemate")
        set_height(page, 191)
        eventually(lambda: status_of(server, room).get("height_m") == 1.91)
        page.get_by_role("button", name="Show it").click()
        state_is(page, "Tracking")
        expect(page.locator("#height")).to_have_value("")
        assert "height_m" not in status_of(server, f"{room}-housemate")


def test_a_room_is_made_from_any_likely_name_stays_when_empty_and_can_be_deleted(page, server):
    page.goto(f"{server.url}/?room=main")
    state_is(page, "Waiting for a camera")
    page.get_by_role("button", name="New room").click()
    page.get_by_label("The room's name").fill("?!")
    page.keyboard.press("Enter")
    expect(page.locator("#new-room-problem")).to_contain_text("letter or digit")
    page.get_by_label("The room's name").fill("Living room")
    page.keyboard.press("Enter")
    expect(page.locator("#room")).to_have_value("Living-room")

    page.locator("#room").select_option("main")
    eventually(lambda: status_of(server, "Living-room")["viewers"] == 0)
    row = page.locator("#rooms li", has_text="Living-room")
    row.get_by_role("button", name="Show").click()
    page.on("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    expect(page.locator("#room")).to_have_value("main")


def test_an_empty_room_says_what_to_do_and_then_follows_its_camera(page, server, room):
    page.goto(f"{server.url}/?room={room}")
    expect(page.locator("#advice")).to_contain_text(f"posewire stream webcam --room {room} --url {server.url}")
    with Camera(server.url, room, layout=DEMO["layout"], size=DEMO_SIZE) as camera:
        for points, state in ((DEMO["keypoints"][0], "Tracking"), ([], "Nobody in view")):
            eventually(lambda p=points, s=state: camera.send_keypoints(p, 0) and page.inner_text("#state") == s)


def test_a_rooms_name_in_the_address_stays_text(page, server):
    page.goto(f"{server.url}/?room=<img src=x>")
    expect(page.locator("#problem")).to_contain_text("There is no room “<img src=x>”")
    assert page.locator("img").count() == 0


def test_the_qr_code_and_the_six_digits_both_pair_and_give_way_to_the_next(page, lan, room):
    page.goto(f"{lan.url}/?room={room}")

    def read_codes():
        picture = cv2.imdecode(np.frombuffer(page.locator("#qr").screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
        address, secret = cv2.QRCodeDetectorAruco().detectAndDecode(picture[6:-6, 6:-6])[0].split("#")
        assert address == f"{lan.lan_url}/pair"
        return {secret, page.inner_text("#code").replace(" ", "")}

    def pair(secret):
        return lan.request("POST", "/pair", json={"secret": secret, "name": "<img src=x>"}).json()

    first = read_codes()
    assert page.inner_text("#address").startswith(lan.lan_url)
    pairings = [pair(secret) for secret in first]
    eventually(lambda: read_codes().isdisjoint(first))
    pairings += [pair(secret) for secret in read_codes()]
    assert [pairing["room"] for pairing in pairings] == [room] * 4

    rows = page.locator("#paired li", has_text=room)
    expect(rows).to_contain_text(["<img src=x>"] * 4)
    with lan.socket(room, "viewer", lan=True, token=pairings[1]["token"]):
        expect(rows.nth(1)).to_contain_text("Active")
        expect(rows.filter(has_text="Active")).to_have_count(1)
    expect(rows.filter(has_text="Active")).to_have_count(0)


def test_height_and_recordings_are_worked_from_the_page(page, lan, room):
    page.goto(f"{lan.url}/?room={room}")
    set_height(page, 182)
    eventually(lambda: status_of(lan, room).get("height_m") == 1.82)
    page.get_by_role("button", name="Auto").click()
    expect(page.locator("#height")).to_have_value("")
    assert status_of(lan, room)["height_source"] == "default"

    def record(send):
        page.get_by_role("button", name="Record").click()
        until(page, lambda: send() and status_of(lan, room).get("recording", {}).get("seconds", 0) > 0.2)
        page.get_by_role("button", name="Stop").click()

    rows = page.locator("#recordings li", has_text=room)
    page.on("dialog", lambda dialog: dialog.accept())
    times = itertools.count(step=1 / 30)
    with Camera(lan.url, room, layout=DEMO["layout"], size=DEMO_SIZE) as camera:
        record(lambda: camera.send_keypoints([], next(times)))
        expect(page.locator("#recording-note")).to_contain_text("Nothing was recorded")
        expect(rows.get_by_role("button")).to_have_text(["Delete"])
        rows.get_by_role("button", name="Delete").click()
        expect(rows).to_have_count(0)

        record(lambda: camera.send_keypoints(DEMO["keypoints"][0], next(times)))
    with page.expect_download() as download:
        rows.get_by_role("button", name="Download BVH").click()
    assert download.value.path().read_text().startswith("HIERARCHY")
