import socket

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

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


def test_the_demo_shows_a_figure_that_squats_with_its_rate_and_latency(page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with running_server("--demo") as server:
        page.goto(server.url)
        state_is(page, "Tracking")
        expect(page.locator("#room")).to_have_value("demo")
        expect(page.locator("#stages")).to_contain_text("tracking")
        eventually(lambda: float(page.inner_text("#rate")) > 0)
        assert float(page.inner_text("#latency")) > 0
        tops = [eventually(lambda: top_of_the_left_side(page))]
        eventually(lambda: tops.append(top_of_the_left_side(page)) or np.ptp(tops) > 30)
        assert min(tops) > 0
    state_is(page, "Not connected")
    assert all(url.startswith(server.url) for url in requested)


def test_an_empty_room_says_what_to_do_and_then_follows_its_camera(page, server, room):
    page.goto(f"{server.url}/?room={room}")
    expect(page.locator("#advice")).to_contain_text(f"posewire stream webcam --room {room} --url {server.url}")
    with Camera(server.url, room, layout=DEMO["layout"], size=DEMO_SIZE) as camera:
        for points, state in ((DEMO["keypoints"][0], "Tracking"), ([], "Nobody in view")):
            eventually(lambda p=points, s=state: camera.send_keypoints(p, 0) and page.inner_text("#state") == s)


def test_a_rooms_name_in_the_address_stays_text(page, server):
    page.goto(f"{server.url}/?room=<img src=x>")
    expect(page.locator("#advice")).to_contain_text("a room's name is")
    assert page.locator("img").count() == 0


def test_the_qr_code_and_the_six_digits_both_pair(page, lan, room):
    page.goto(f"{lan.url}/?room={room}")
    picture = cv2.imdecode(np.frombuffer(page.locator("#qr").screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
    address, secret = cv2.QRCodeDetectorAruco().detectAndDecode(picture[6:-6, 6:-6])[0].split("#")
    assert address == f"{lan.lan_url}/pair"
    assert page.inner_text("#address").startswith(lan.lan_url)
    for claim in (secret, page.inner_text("#code").replace(" ", "")):
        assert lan.request("POST", "/pair", json={"secret": claim, "name": "<img src=x>"}).json()["room"] == room
    expect(page.locator("#paired li", has_text=room)).to_contain_text(["<img src=x>"] * 2)


def test_outputs_cannot_be_ticked_until_the_rooms_own_are_known(page, server, room):
    held = []
    page.route(f"**/rooms/{room}", lambda route: held.append(route), times=1)
    page.goto(f"{server.url}/?room={room}")
    state_is(page, "Waiting for a camera")
    expect(page.get_by_label("VMC, for")).to_be_disabled()
    until(page, lambda: held)[0].continue_()
    expect(page.get_by_label("VMC, for")).to_be_enabled()


def test_outputs_height_and_recordings_are_worked_from_the_page(page, lan, room):
    with (
        socket.socket(type=socket.SOCK_DGRAM) as receiver,
        Camera(lan.url, room, layout=DEMO["layout"], size=DEMO_SIZE) as camera,
    ):
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(60)
        address, frames = f"127.0.0.1:{receiver.getsockname()[1]}", iter(range(10**6))

        def status():
            camera.send_keypoints(DEMO["keypoints"][0], next(frames) / 30)
            return lan.request("GET", f"/rooms/{room}").json()

        page.goto(f"{lan.url}/?room={room}")
        page.get_by_label("VMC's address").fill("127.0.0.1:99999")
        page.get_by_label("VMC, for").check()
        expect(page.locator("#outputs-problem")).not_to_be_empty()
        page.get_by_label("VMC, for").uncheck()

        page.get_by_label("VRChat's address").fill(address)
        page.get_by_label("Knees").check()
        page.get_by_label("VRChat trackers").check()
        wanted = {"vrchat": {"address": address, "trackers": ["hip", "feet", "knees"]}}
        until(page, lambda: status()["outputs"] == wanted)

        page.get_by_label("Height").fill("182")
        page.get_by_role("button", name="Record").click()
        until(page, lambda: status().get("recording", {}).get("seconds", 0) > 0.5)
        assert status()["height_m"] == 1.82
        assert b"/tracking/trackers/4/position" in receiver.recv(2000)
        page.get_by_label("VRChat trackers").uncheck()
        until(page, lambda: status()["outputs"] == {})
        page.get_by_role("button", name="Stop").click()

    row = page.locator("#recordings li", has_text=room)
    with page.expect_download() as download:
        row.get_by_role("link", name="Download BVH").click()
    assert download.value.path().read_text().startswith("HIERARCHY")
    page.on("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
