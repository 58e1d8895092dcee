import time
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from helpers.background import repeating
from helpers.browser import Traffic, opened, pair_by_code, pair_by_qr, press, screenshot, state_is, until
from helpers.relay import relay_to
from helpers.scenes import perform
from helpers.vrm import REQUIRED, glb, vrm
from posewire_client import Camera
from posewire_models.inputs import POINTS
from posewire_protocol.skeleton import JOINTS

KNEES = """(within) =>
  ["Left", "Right"].map((side) => bend(["UpperLeg", "LowerLeg", "Foot"].map((bone) => side + bone), within))"""

# A controller that keeps perfectly still has been put down.
STIR_THE_LEFT_HAND = """void setInterval(() => {
  const angle = performance.now() / 300;
  headset.controllers.left.position.set(-0.25 + 0.02 * Math.cos(angle), 1.2 + 0.02 * Math.sin(angle), -0.3);
}, 20)"""
FACE_THE_HEADSET = """() => ["Mirror", "Menu"].every((name) => {
  const board = scene.getObjectByName(name);
  return board.worldToLocal(board.position.clone().copy(headset.position)).z > 0.3;
})"""
# The cosine of the angle between the way that the figure faces and the way to the page's own camera.
FRONT_SHOWN = """() => {
  const [left, right] = ["rawLeftUpperLeg", "rawRightUpperLeg"].map((name) => where(part(name)));
  const toCamera = lastCamera.position.clone().sub(left).setY(0).normalize();
  return left.sub(right).cross(scene.up).normalize().dot(toCamera);
}"""


def where(page, name, within="Body"):
    return np.array(page.evaluate("([name, within]) => [...where(part(name, within))]", [name, within]))


def is_mirrored(page, name):
    own, image = page.evaluate("(name) => ['Body', 'Reflection'].map((it) => [...where(part(name, it))])", name)
    return image == pytest.approx([own[0], own[1], -2.8 - own[2]], abs=0.002)


def says(page, board):
    """What the sign or the menu in the headset has been given to show."""
    return page.evaluate("(name) => scene.getObjectByName(name)?.shown ?? ''", board)


def magenta_pixels(page):
    return np.count_nonzero(cv2.inRange(screenshot(page), (200, 0, 200), (255, 50, 255)))


def enter(page, mode="Enter VR"):
    page.get_by_role("button", name=mode).click()
    page.wait_for_function("() => part('Reflection', 'Reflection')?.visible && scene.getObjectByName('Body').visible")


@contextmanager
def headset_in(server, room):
    """Somebody else's headset, which stands still."""
    with (
        server.socket(room, "viewer", options={"max_queue": None}) as socket,
        repeating(lambda: socket.send(type="devices", t=time.monotonic(), head=[1, 1.8, 0, 0, 0, 0, 1]), 0.05),
    ):
        yield


def test_a_squat_before_the_phone_bends_the_avatars_knees_in_the_headset(phone_browser, browser, lan, room, invitation):
    with (
        opened(phone_browser, (200, 360), permissions=["camera"]) as phone,
        opened(browser, (320, 400), headset=True) as headset,
    ):
        camera = Traffic(phone)
        pair_by_qr(phone, lan.lan_url, invitation)
        pair_by_code(headset, lan.lan_url, invitation)
        phone.get_by_role("button", name="Start camera").click()
        state_is(headset, "Tracking")
        headset.wait_for_function("() => scene.getObjectByName('Body').visible")
        spans = []

        def stature():
            """The person's height in the picture, as a share of their greatest."""
            answer = next(pose for pose in reversed(camera.poses) if "keypoints" in pose)
            y = dict(zip(POINTS, np.frombuffer(answer["keypoints"], "<f4")[1::3], strict=True))
            spans.append((y["left_ankle"] - y["nose"]) / pictures_height(camera, answer["seq"]))
            return float(spans[-1] / max(spans))

        def watch_squats(within, wear):
            """Compare each knee's bend, in degrees, once the person has been upright or low for a moment."""
            upright, low, shares = [], [], []

            def look():
                wear(share := stature())
                shares.append((now := time.monotonic(), share))
                moved = max((then for then, old in shares if abs(old - share) > 0.04), default=shares[0][0])
                is_still = any(moved < then < now - 0.8 for then, _ in shares)
                if is_still and min(spans) < 0.8 * max(spans) and not 0.8 < share < 0.95:
                    (low if share <= 0.8 else upright).append(headset.evaluate(KNEES, within))
                return min(len(upright), len(low)) >= 3

            until(phone, look)
            print(f"knees upright {np.median(upright, 0).round()}, squatting {np.median(low, 0).round()}")
            assert (np.median(upright, 0) < 45).all()
            assert (np.median(low, 0) > 70).all()

        # From the camera alone, and then with a headset that goes down with the person's nose.
        watch_squats("Body", lambda share: None)
        headset.evaluate("controllersLost = true")
        enter(headset)
        watch_squats("Reflection", lambda share: headset.evaluate("(y) => headset.position.y = y", 0.12 + 1.5 * share))
        status = lan.request("GET", f"/rooms/{room}").json()
        assert {member["role"] for member in status["members"]} == {"camera", "headset"}
        until(phone, lambda: lan.request("GET", f"/rooms/{room}").json()["fusion"] == "aligned")
        assert camera.poses[-1]["seen"]


def pictures_height(traffic, seq):
    data = next(message["data"] for message in reversed(traffic.sent) if message.get("seq") == seq)
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE).shape[0]


def test_the_body_hangs_from_the_devices_and_the_menu_is_within_reach(browser, lan, room, invitation):
    def status():
        return lan.request("GET", f"/rooms/{room}").json()

    with opened(browser, headset=True) as page:
        traffic = Traffic(page)
        pair_by_code(page, lan.lan_url, invitation)
        page.evaluate(STIR_THE_LEFT_HAND)
        enter(page)
        # A new skeleton leaves the rig at rest until the next frame is drawn, so one look is not enough.
        until(page, lambda: where(page, "Head") == pytest.approx([0, 1.575, 0.09], abs=0.002))
        page.wait_for_function("() => part('Head').scale.x < 0.01 && part('Head', 'Reflection').scale.x === 1")
        until(page, lambda: np.linalg.norm(where(page, "LeftHand") - traffic.sent[-1]["left"][:3]) < 0.08)
        until(page, lambda: is_mirrored(page, "LeftHand") and is_mirrored(page, "LeftFootShadow"))
        until(page, lambda: "Headset only" in says(page, "Sign"))

        page.evaluate("controllersLost = true")
        until(page, lambda: "left" not in traffic.sent[-1])

        lan.request("PATCH", f"/rooms/{room}", json={"height_m": 1.7})
        expect(page.locator("#height")).to_have_value("170")
        for button in ("+10", "+1", "+1", "-1", "record"):
            press(page, button)
        until(page, lambda: "recording" in status())
        assert status()["height_m"] == 1.81
        press(page, "auto")
        until(page, lambda: "height_m" not in status())

        for recentre in (lambda: press(page, "recentre"), lambda: page.evaluate("headset.recenter()")):
            space = traffic.sent[-1]["space"]
            recentre()
            until(page, lambda space=space: traffic.sent[-1]["space"] > space)

        page.evaluate("headset.position.z = -2.5; headset.quaternion.set(0, 1, 0, 0)")  # behind the mirror, facing it
        page.wait_for_function(FACE_THE_HEADSET)
        until(page, lambda: is_mirrored(page, "Hips") and where(page, "Hips")[2] < -2)

        press(page, "record")
        until(page, lambda: "recording" not in status())
        page.evaluate("headset.activeSession.end()")
        page.wait_for_function("() => part('Head').scale.x === 1")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download BVH").click()
        assert download.value.path().read_text().startswith("HIERARCHY")
        assert download.value.suggested_filename == f"{room}-{status()['last_recording']['id']}.bvh"

        lan.request("DELETE", f"/rooms/{room}/recordings/{status()['last_recording']['id']}")
        expect(page.get_by_role("button", name="Download BVH")).to_be_hidden()


def test_a_second_headset_has_no_body_until_the_first_leaves(browser, lan, room):
    with opened(browser, (240, 240), headset=True) as page:
        page.goto(f"{lan.url}/headset?room={room}")
        with headset_in(lan, room):
            expect(page.locator("#advice")).to_contain_text("follows another headset")
            page.get_by_role("button", name="Enter VR").click()
            until(page, lambda: "Room in use" in says(page, "Sign") and "Room in use" in says(page, "Menu"))
            assert page.evaluate("scene.getObjectByName('Body').visible") is False
            press(page, "+10")
            assert "height_m" not in lan.get(f"/rooms/{room}").json()
        until(page, lambda: "Headset only" in says(page, "Sign"))
        page.wait_for_function("() => scene.getObjectByName('Body').visible")


def test_the_controls_show_only_what_the_server_says_and_nothing_once_it_is_gone(browser, server, room):
    with relay_to(server.url) as relay, opened(browser, (240, 400)) as page:
        page.goto(f"{relay.url}/headset?room={room}")
        height, record = page.get_by_label("Height"), page.locator("#record")

        def status():
            return server.get(f"/rooms/{room}").json()

        expect(height).to_be_enabled()
        height.press("ArrowUp")
        until(page, lambda: status().get("height_m") == 1.7)  # the automatic one, not the least that is allowed
        expect(page.get_by_role("button", name="Auto")).to_be_visible()
        height.fill("")
        height.press("Enter")
        until(page, lambda: "height_m" not in status())

        record.click()
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#notice")).to_contain_text("Nothing was recorded")
        expect(page.get_by_role("button", name="Download BVH")).to_be_hidden()

        record.click()
        expect(record).to_contain_text("Stop")
        page.route("**/rooms/*", lambda route: route.request.method == "PATCH" and route.abort())  # polls hang
        record.click()
        expect(page.locator("#problem")).to_contain_text("not answering")
        relay.refuse(True)
        page.unroute_all()
        state_is(page, "Not connected")
        expect(record).to_have_text("Record")
        expect(record).to_be_disabled()
        relay.refuse(False)
        state_is(page, "Waiting for a camera")
        expect(page.locator("#problem")).to_be_empty()
        server.request("PATCH", f"/rooms/{room}", json={"recording": False})


def test_passthrough_leaves_the_room_visible(browser, lan, room):
    with opened(browser, headset=True) as page:
        page.goto(f"{lan.url}/headset?room={room}")
        enter(page, "Passthrough")
        page.evaluate("headset.canvasContainer.style.background = '#0f0'")  # the room
        assert (screenshot(page) == (0, 255, 0)).all(-1)[:, -40:].mean() > 0.5  # a hand may be in view


def choose(page, data):
    page.get_by_label("VRM avatar").set_input_files({"name": "me.vrm", "mimeType": "model/gltf-binary", "buffer": data})


def test_vrm_avatars_of_both_versions_take_the_figures_pose_and_are_remembered(browser, lan, room):
    times = np.arange(30) / 30
    rows, _ = perform(times, squat=0.7 * times, yaw=0.6).film()
    with opened(browser, (400, 600), headset=True) as page:
        page.goto(f"{lan.url}/headset?room={room}")
        state_is(page, "Waiting for a camera")
        with Camera(lan.url, room, layout="coco17", size=(1280, 720)) as camera:
            for row, t in zip(rows, times, strict=True):
                camera.send_keypoints(row, t)
                page.wait_for_timeout(20)
            page.wait_for_timeout(1000)
            assert min(page.evaluate(KNEES, "Body")) > 30
            figure = {name: where(page, name) for name in REQUIRED}
            for version, joints, within_m in ((0, JOINTS, 0.05), (1, JOINTS, 0.05), (1, REQUIRED, 0.09)):
                choose(page, vrm(version, joints))
                page.wait_for_function("() => part('rawHips')?.position.length()")
                until(page, lambda: magenta_pixels(page) > 200)
                for name, position in figure.items():
                    assert np.linalg.norm(where(page, f"raw{name}") - position) < within_m, (version, name)
                if joints is JOINTS:
                    page.get_by_role("button", name="Built-in figure").click()

        page.reload()
        state_is(page, "Waiting for a camera")
        until(page, lambda: magenta_pixels(page) > 200)
        enter(page)
        until(page, lambda: where(page, "rawHead", "Reflection") == pytest.approx([0, 1.575, -2.89], abs=0.002))

        page.evaluate("scene.onBeforeRender = (renderer, scene, camera) => { window.lastCamera = camera }")
        page.evaluate("headset.activeSession.end()")
        state_is(page, "Waiting for a camera")
        until(page, lambda: magenta_pixels(page) > 200)
        assert page.evaluate(FRONT_SHOWN) > 0.8


def test_a_large_headed_avatar_is_fitted_by_its_eyes(browser, lan, room):
    with opened(browser, (240, 400), headset=True) as page:
        page.goto(f"{lan.url}/headset?room={room}")
        for version, eyes_by, eyes_up in ((0, "viewpoint", 0.6), (1, "nothing", 1.0), (1, "bone", 1.5)):
            choose(page, vrm(version, eyes_up=eyes_up, eyes_by=eyes_by))
            page.wait_for_function("() => part('rawHead')")
            head_m = 1.575 * 1.55 / (1.55 + eyes_up)
            until(page, lambda head_m=head_m: where(page, "rawHead")[1] == pytest.approx(head_m, abs=0.04))
            assert where(page, "rawLeftEye")[1] == pytest.approx(1.575, abs=0.04)
        enter(page)
        until(page, lambda: where(page, "rawLeftEye", "Reflection")[1] == pytest.approx(1.6, abs=0.01))


def test_files_that_are_not_avatars_are_refused_with_the_cause(browser, lan, room):
    legless = vrm(1, [name for name in REQUIRED if name != "LeftFoot"])
    causes = {
        b"PK\3\4 a zip": "not a VRM file",
        vrm(1)[:-2000]: "cut off",
        glb(): "no VRM humanoid",
        vrm(1).replace(b'"count": 225', b'"count": 999'): "damaged",
        legless: "leftFoot",
    }
    with opened(browser) as page:
        page.goto(f"{lan.url}/headset?room={room}")
        for data, cause in causes.items():
            choose(page, data)
            expect(page.get_by_role("alert")).to_contain_text(cause)
        expect(page.get_by_role("button", name="Built-in figure")).to_be_hidden()
