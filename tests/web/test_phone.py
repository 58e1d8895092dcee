import socket

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from helpers.browser import Traffic, opened, pair_by_qr, screenshot, state_is, until
from helpers.relay import relay_to
from helpers.server import running_server
from posewire_models.inputs import POINTS

_LEAN_BACK = (
    """dispatchEvent(new DeviceMotionEvent("devicemotion", { accelerationIncludingGravity: { x: 0, y: 8, z: 6 } }))"""
)
_FRONT_CAMERA = """
const { getSettings } = MediaStreamTrack.prototype;
MediaStreamTrack.prototype.getSettings = function () { return { ...getSettings.call(this), facingMode: "user" } };
"""
# Keeps every track that the page opens. While `cameraError` has a name, none opens.
_WATCH_CAMERA = """
window.tracks = [];
const { getUserMedia } = MediaDevices.prototype;
MediaDevices.prototype.getUserMedia = async function (constraints) {
  if (window.cameraError) throw new DOMException("", cameraError);
  const stream = await getUserMedia.call(this, constraints);
  tracks.push(...stream.getTracks());
  return stream;
};
"""
# As in WebKit's WakeLock.cpp: a lock needs a recent tap, or an earlier lock that had one. The user takes longer over
# the question about the camera than a tap lasts.
_SAFARIS_WAKE_LOCK = """{
  let hasTap = false, wasGranted = false;
  addEventListener("click", () => { hasTap = true }, true);
  const { getUserMedia } = MediaDevices.prototype;
  MediaDevices.prototype.getUserMedia = function (constraints) {
    return getUserMedia.call(this, constraints).finally(() => { hasTap = false });
  };
  const { request } = WakeLock.prototype;
  WakeLock.prototype.request = async function (type) {
    wasGranted ||= hasTap;
    if (!wasGranted) throw new DOMException("Permission was denied", "NotAllowedError");
    return (window.lock = await request.call(this, type));
  };
}"""
_IS_FILMING = "tracks.some((track) => track.readyState === 'live')"
PORTRAIT, LANDSCAPE = (360, 640), (568, 272)  # the second is the smallest iPhone's, inside Safari's bars


def start(page):
    page.get_by_role("button", name="Start camera").click()


def resize(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})


def test_a_camera_that_will_not_open_says_what_to_do_and_start_fits_a_phone_on_its_side(browser, lan):
    cures = {"NotAllowedError": "Allow it", "NotFoundError": "No camera", "NotReadableError": "Another app"}
    with opened(browser, LANDSCAPE) as page:
        page.add_init_script(_WATCH_CAMERA)
        page.goto(f"{lan.url}/phone?room=attic")
        expect(page.locator("#welcome-room")).to_have_text("Room attic")
        expect(page.get_by_role("button", name="Start camera")).to_be_in_viewport(ratio=1)
        for error, cure in cures.items():
            page.evaluate("(name) => { window.cameraError = name }", error)
            start(page)
            expect(page.get_by_role("alert")).to_contain_text(cure)


def test_the_screen_reads_from_afar_stays_awake_and_mirrors_only_its_preview(phone_browser, lan, room, invitation):
    with opened(phone_browser, PORTRAIT, permissions=["camera", "screen-wake-lock"]) as page:
        traffic = Traffic(page)
        page.add_init_script(_FRONT_CAMERA + _SAFARIS_WAKE_LOCK)
        pair_by_qr(page, lan.lan_url, invitation)
        start(page)
        page.evaluate(_LEAN_BACK)
        state_is(page, "Tracking")
        expect(page.locator("#room")).to_have_text(f"Room {room}")
        assert page.evaluate("lock.released") is False
        until(page, lambda: "gravity" in traffic.sent[-1] and "keypoints" in traffic.poses[-1])
        assert traffic.sent[-1]["gravity"] == pytest.approx([0, 0.8, -0.6])

        sent = cv2.imdecode(np.frombuffer(traffic.sent[-1]["data"], np.uint8), cv2.IMREAD_COLOR)
        box = page.locator("#picture").bounding_box()
        width = box["height"] * sent.shape[1] / sent.shape[0]
        left = box["x"] + (box["width"] - width) / 2
        shown = screenshot(page)[int(box["y"]) : int(box["y"] + box["height"]), int(left) : int(left + width)]
        sent = cv2.resize(sent, shown.shape[1::-1]).astype(float)
        assert np.abs(shown - sent[:, ::-1]).mean() < 0.7 * np.abs(shown - sent).mean()
        points = np.frombuffer(traffic.poses[-1]["keypoints"], "<f4").reshape(-1, 3)
        assert points[POINTS.index("left_ankle"), 0] > points[POINTS.index("right_ankle"), 0]  # she faces the camera
        page.wait_for_function("() => overlay.getContext('2d').getImageData(0, 0, 1280, 1280).data.some(Boolean)")

        for size in (PORTRAIT, LANDSCAPE):
            resize(page, size)
            until(page, lambda: cv2.inRange(screenshot(page), (90, 210, 20), (120, 240, 50)).mean() > 255 / 3)  # green
            assert page.evaluate("parseFloat(getComputedStyle(state).fontSize)") > 50
            for control in (page.locator("#state"), page.get_by_role("button", name="Stop")):
                expect(control).to_be_in_viewport(ratio=1)
            picture, footer = (page.locator(part).bounding_box() for part in ("#picture", "footer"))
            assert picture["y"] + picture["height"] <= footer["y"] or picture["x"] + picture["width"] <= footer["x"]

        page.get_by_label("Camera", exact=True).select_option(index=0)
        until(page, lambda: sum(message["type"] == "hello" for message in traffic.sent) >= 2)
        traffic.received.clear()
        until(page, lambda: len(traffic.poses) > 2)
        expect(page.locator("#notes")).to_be_empty()
        page.get_by_role("button", name="Stop").click()
        page.wait_for_function("() => lock.released")


def test_a_camera_that_stops_is_reported_and_starts_again_when_it_can(phone_browser, lan, room):
    with opened(phone_browser, (200, 360), permissions=["camera"]) as page:
        page.add_init_script(_WATCH_CAMERA)
        page.goto(f"{lan.url}/phone?room={room}")
        start(page)
        state_is(page, "Tracking")

        page.evaluate("window.cameraError = 'NotReadableError'; tracks.at(-1).stop()")
        state_is(page, "No camera")
        page.evaluate("window.cameraError = undefined")
        state_is(page, "Tracking")

        page.evaluate("video.srcObject = new MediaStream()")  # its frames stop, and it gives no reason
        state_is(page, "No picture")

        page.evaluate("window.cameraError = 'NotAllowedError'; tracks.at(-1).stop()")
        expect(page.get_by_role("alert")).to_contain_text("Allow it")
        until(page, lambda: not lan.get(f"/rooms/{room}").json()["camera"])


def test_only_a_tap_takes_a_room_and_a_phone_that_loses_its_room_stops_filming(phone_browser, lan, room, invitation):
    with relay_to(lan.lan_url) as relay, opened(phone_browser, (200, 360), permissions=["camera"]) as page:
        page.add_init_script(_WATCH_CAMERA)
        pair_by_qr(page, relay.url, invitation)
        start(page)
        state_is(page, "Tracking")

        relay.refuse(True)
        state_is(page, "No server")
        with lan.socket(room, "camera", lan=True, token=lan.pair(room, "Ada's phone"), want_status=True) as rival:
            rival.until(type="status")
            relay.refuse(False)
            state_is(page, "Replaced")
            expect(page.locator("#advice")).to_contain_text("Ada's phone")
            assert not page.evaluate(_IS_FILMING)
            assert [member["name"] for member in lan.get(f"/rooms/{room}").json()["members"]] == ["Ada's phone"]

            page.get_by_role("button", name="Replace it").click()
            assert rival.until(type="error")["code"] == "replaced"
        expect(page.locator("#notes")).to_contain_text("took the room from Ada's phone")

        other_room = f"{room}-2"
        with page.context.new_page() as other_tab:
            pair_by_qr(other_tab, relay.url, lan.request("POST", f"/rooms/{other_room}/invitation").json())
        relay.cut()
        state_is(page, "New room")
        assert not page.evaluate(_IS_FILMING)
        page.get_by_role("button", name="Use this camera").click()
        until(page, lambda: lan.get(f"/rooms/{other_room}").json()["camera"])
        expect(page.locator("#room")).to_have_text(f"Room {other_room}")

        (device,) = (device for device in lan.get("/devices").json() if device["room"] == other_room)
        lan.request("DELETE", f"/devices/{device['id']}")
        state_is(page, "Not paired")
        assert not page.evaluate(_IS_FILMING)
        expect(page.get_by_role("link", name="Pair again")).to_be_visible()


def test_a_detector_that_is_slow_to_download_or_fails_to_is_named_as_the_cause(phone_browser, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as slow_index:
        index_url = f"http://127.0.0.1:{slow_index.getsockname()[1]}/simple/"
        with (
            running_server(env={"POSEWIRE_CACHE_DIR": str(tmp_path), "PIP_INDEX_URL": index_url}) as server,
            opened(phone_browser, (200, 360), permissions=["camera"]) as page,
        ):
            page.goto(f"{server.url}/phone")
            start(page)
            state_is(page, "Please wait")
            slow_index.close()
            state_is(page, "No detector")
            page.wait_for_timeout(600)  # the refusal must outlast the status that follows it
            assert "download" in page.inner_text("#advice")


def test_a_browser_that_refuses_the_socket_is_offered_the_certificate(phone_browser, lan, invitation):
    with opened(phone_browser, permissions=["camera"]) as page:
        page.add_init_script("window.WebSocket = class extends WebSocket { constructor(to) { super(`${to}/no`) } }")
        pair_by_qr(page, lan.lan_url, invitation)
        start(page)
        link = page.get_by_role("link", name="Download the certificate")
        expect(link).to_be_visible()
        assert page.evaluate("async (to) => (await fetch(to)).ok", link.get_attribute("href"))
