import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from helpers.browser import Traffic, opened, pair_by_qr, state_is, until
from posewire_models.inputs import POINTS

_FAIL = "navigator.mediaDevices.getUserMedia = async () => { throw new DOMException('', '%s') }"
_LEAN_BACK = (
    """dispatchEvent(new DeviceMotionEvent("devicemotion", { accelerationIncludingGravity: { x: 0, y: 8, z: 6 } }))"""
)
_FRONT_CAMERA = """
const { getSettings } = MediaStreamTrack.prototype;
MediaStreamTrack.prototype.getSettings = function () { return { ...getSettings.call(this), facingMode: "user" } };
"""
_NOTE_LOCK = """
const { request } = WakeLock.prototype;
WakeLock.prototype.request = async function (type) { return (window.lock = await request.call(this, type)) };
"""


def grey(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE).astype(float)


@pytest.mark.parametrize(
    ("error", "cure"),
    [("NotAllowedError", "Allow it"), ("NotFoundError", "No camera"), ("NotReadableError", "Another app")],
)
def test_a_camera_that_will_not_open_says_what_to_do(browser, lan, error, cure):
    with opened(browser) as page:
        page.add_init_script(_FAIL % error)
        page.goto(f"{lan.url}/phone")
        page.get_by_role("button", name="Start camera").click()
        expect(page.get_by_role("alert")).to_contain_text(cure)


def test_only_the_preview_is_mirrored_and_a_replaced_phone_gives_way(phone_browser, lan, room, invitation):
    with opened(phone_browser, (360, 640), permissions=["camera", "screen-wake-lock"]) as page:
        traffic = Traffic(page)
        page.add_init_script(_FRONT_CAMERA + _NOTE_LOCK)
        pair_by_qr(page, lan.lan_url, invitation)
        page.get_by_role("button", name="Start camera").click()
        page.evaluate(_LEAN_BACK)
        state_is(page, "Tracking")
        assert page.evaluate("lock.released") is False
        until(page, lambda: "gravity" in traffic.sent[-1] and "keypoints" in traffic.poses[-1])
        assert traffic.sent[-1]["gravity"] == pytest.approx([0, 0.8, -0.6])

        sent, shown = grey(traffic.sent[-1]["data"]), grey(page.screenshot())
        sent = cv2.resize(sent, shown.shape[::-1])
        assert np.abs(shown - sent[:, ::-1]).mean() < 0.7 * np.abs(shown - sent).mean()
        points = np.frombuffer(traffic.poses[-1]["keypoints"], "<f4").reshape(-1, 3)
        assert points[POINTS.index("left_ankle"), 0] > points[POINTS.index("right_ankle"), 0]  # she faces the camera
        assert page.evaluate("overlay.getContext('2d').getImageData(0, 0, 999, 999).data.some(Boolean)")

        page.get_by_label("Camera", exact=True).select_option(index=0)
        until(page, lambda: sum(message["type"] == "hello" for message in traffic.sent) == 2)
        traffic.received.clear()
        until(page, lambda: len(traffic.poses) > 2)

        with lan.socket(room, "camera") as rival:
            expect(page.locator("#advice")).to_have_text("Another camera took over")
            page.wait_for_timeout(600)
            assert traffic.sockets == 2
            page.get_by_role("button", name="Use this camera").click()
            assert rival.until(type="error")["code"] == "replaced"
        state_is(page, "Tracking")


def test_a_browser_that_refuses_the_socket_is_offered_the_certificate(phone_browser, lan, invitation):
    with opened(phone_browser, permissions=["camera"]) as page:
        page.add_init_script("window.WebSocket = class extends WebSocket { constructor(to) { super(`${to}/no`) } }")
        pair_by_qr(page, lan.lan_url, invitation)
        page.get_by_role("button", name="Start camera").click()
        link = page.get_by_role("link", name="Download the certificate")
        expect(link).to_be_visible()
        assert page.evaluate("async (to) => (await fetch(to)).ok", link.get_attribute("href"))
