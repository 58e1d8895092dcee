"""What the pages' tests put into Chromium: a video as its camera, an emulated headset, and a view of the 3D scene."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import cv2
import msgpack
import numpy as np
from playwright.sync_api import expect

from helpers.server import eventually

WEB = Path(__file__).parents[2] / "clients/web"
expect.set_options(timeout=60_000)

# three.js announces each scene to its developer tools. Drawing in software is slow, so frames are few and plain.
_WATCH_SCENE = """
window.__THREE_DEVTOOLS__ = new EventTarget();
__THREE_DEVTOOLS__.addEventListener("observe", ({ detail }) => { if (detail.isScene) window.scene ??= detail; });
window.part = (name, within = "Body") => window.scene?.getObjectByName(within)?.getObjectByName(name);
window.where = (object) => object.getWorldPosition(object.position.clone());
window.bend = (names, within) => {
  const [top, middle, end] = names.map((name) => where(part(name, within)));
  return (end.sub(middle).angleTo(middle.sub(top)) * 180) / Math.PI;
};
window.requestAnimationFrame = (callback) => setTimeout(() => callback(performance.now()), 60);
window.cancelAnimationFrame = clearTimeout;
const { getContext } = HTMLCanvasElement.prototype;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
  return getContext.call(this, kind, { ...options, antialias: false });
};
"""

# IWER marks every position as emulated, which on a real headset means that the controller is lost.
_WEAR_HEADSET = """
window.headset = new IWER.XRDevice(IWER.metaQuest3, { visibilityMask: null });
headset.installRuntime({ forceInstall: true });
window.controllersLost = false;
Object.defineProperty(XRPose.prototype, "emulatedPosition", { get: () => controllersLost });
"""

_PRESS = """async ([u, v]) => {
  const menu = scene.getObjectByName("Menu"), { width, height } = menu.geometry.parameters;
  const start = menu.localToWorld(menu.position.clone().set((u - 0.5) * width, (0.5 - v) * height, 0.4));
  const hand = headset.controllers.right;
  hand.position.set(...start);
  hand.quaternion.set(...menu.getWorldQuaternion(menu.quaternion.clone()));
  for (const value of [0, 1, 0]) {
    hand.updateButtonValue("trigger", value);
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  }
}"""
# Each button's place, as fractions of the menu's width and height.
_MENU = {
    "auto": (0.85, 0.4),
    "-10": (0.15, 0.56),
    "-1": (0.38, 0.56),
    "+1": (0.62, 0.56),
    "+10": (0.85, 0.56),
    "recentre": (0.25, 0.72),
    "record": (0.75, 0.72),
    "mirror": (0.25, 0.89),
    "exit": (0.75, 0.89),
}


def chromium():
    names = (os.environ.get("POSEWIRE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def opened(browser, size=(400, 400), *, headset=False, **options):
    """A page with cookies of its own, which has accepted our certificate. Any script error or CSP refusal fails."""
    viewport = dict(zip(("width", "height"), size, strict=True))
    with browser.new_context(viewport=viewport, ignore_https_errors=True, **options) as context:
        context.set_default_timeout(60_000)
        context.add_init_script(_WATCH_SCENE)
        if headset:
            context.add_init_script((WEB / "node_modules/iwer/build/iwer.min.js").read_text() + ";" + _WEAR_HEADSET)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert not errors


def press(page, button):
    """Point the right controller at a button of the menu in the headset, and pull the trigger."""
    page.evaluate(_PRESS, _MENU[button])


@contextmanager
def filming(browser, video, numbers, folder, fps=15):
    """Another Chromium, whose camera plays these frames of a video over and over."""
    capture, path, frames = cv2.VideoCapture(str(video)), folder / "camera.y4m", {}
    for number in range(max(numbers) + 1):
        capture.grab()
        if number in numbers:
            picture = cv2.resize(capture.retrieve()[1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            frames[number] = b"FRAME\n" + cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).tobytes()
    header = f"YUV4MPEG2 W{picture.shape[1]} H{picture.shape[0]} F{fps}:1 Ip A1:1 C420jpeg\n"
    path.write_bytes(header.encode() + b"".join(frames[number] for number in numbers))
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={path}"]
    with browser.browser_type.launch(executable_path=chromium(), args=flags) as other:
        yield other


def pair_by_code(page, url, invitation):
    page.goto(url)
    for digit in invitation["code"]:
        page.get_by_role("button", name=digit).click()
    page.wait_for_url("**/headset")


def pair_by_qr(page, url, invitation):
    """`url` stands in for the QR code's own host, so that a relay can be in between."""
    page.goto(f"{url}/pair#{invitation['phone_url'].partition('#')[2]}")
    page.wait_for_url("**/phone")


class Traffic:
    """The decoded messages of a page's sockets."""

    def __init__(self, page):
        self.sent, self.received, self.sockets = [], [], 0
        page.on("websocket", self._listen)

    def _listen(self, socket):
        self.sockets += 1
        socket.on("framesent", lambda data: self.sent.append(msgpack.unpackb(data)))
        socket.on("framereceived", lambda data: self.received.append(msgpack.unpackb(data)))

    @property
    def poses(self):
        return [message for message in self.received if message["type"] == "pose"]


def until(page, condition):
    """Like `eventually`, but it lets Playwright deliver the page's events meanwhile."""
    return eventually(lambda: page.wait_for_timeout(30) or condition())


def screenshot(page):
    """As an array of blue, green and red."""
    return cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR)


def state_is(page, text):
    expect(page.locator("#state")).to_have_text(text)
