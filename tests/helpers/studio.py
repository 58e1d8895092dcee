"""One real take, played to several pages at once: each phone films its own view, and a headset moves with it."""

import base64
import itertools
import json

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from posewire.files.video import Video

_EVERY = 2  # of the take's frames
_FRAME_MS = 80  # slower than life, so that a busy computer still sees the movement
_PICTURE = (360, 640)
_SHOULDERS, _HIPS = slice(0, 2), slice(6, 8)  # left, then right, in the truth's joints
_EYES_FROM_SHOULDERS_M = (0, 0.2, 0.1)

# The take runs forwards and backwards by the computer's clock, which all pages share.
_NOW = f"""
window.frameNow = (frames) => {{
  const step = Math.floor(Date.now() / {_FRAME_MS}) % (2 * frames.length);
  return frames[Math.min(step, 2 * frames.length - 1 - step)];
}};
"""
_FILM = """
MediaDevices.prototype.getUserMedia = async () => {
  const toBlob = (text) => new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  const pictures = await Promise.all(jpegs.map((text) => createImageBitmap(toBlob(text))));
  const canvas = document.createElement("canvas");
  Object.assign(canvas, { width: pictures[0].width, height: pictures[0].height });
  let shown;
  setInterval(() => {
    const picture = frameNow(pictures);
    if (picture !== shown) canvas.getContext("2d").drawImage(picture, 0, 0);
    shown = picture;
  }, 10);
  return canvas.captureStream();
};
"""
_WEAR = """(rows) => {
  controllersLost = true;
  setInterval(() => {
    headset.position.set(...frameNow(rows).slice(0, 3));
    headset.quaternion.set(...frameNow(rows).slice(3));
  }, 10);
}"""


def give_camera(page, video):
    """Chromium's own stand-in camera has one video for all pages, and starts it when it is opened."""
    frames = itertools.islice(Video(video), 0, None, _EVERY)
    pictures = [cv2.resize(picture, _PICTURE, interpolation=cv2.INTER_AREA) for _, picture in frames]
    jpegs = [base64.b64encode(cv2.imencode(".jpg", picture)[1]).decode() for picture in pictures]
    page.add_init_script(f"window.jpegs = {json.dumps(jpegs)};{_NOW}{_FILM}")


def move_headset(page, truth):
    """The head is taken to turn with the trunk."""
    joints = np.load(truth)["joints"][::_EVERY]
    shoulders = joints[:, _SHOULDERS]
    up = shoulders.mean(1) - joints[:, _HIPS].mean(1)
    axes = zip(up, shoulders[:, 0] - shoulders[:, 1], strict=True)
    trunk = Rotation.concatenate([Rotation.align_vectors(pair, [(0, 1, 0), (1, 0, 0)])[0] for pair in axes])
    eyes = shoulders.mean(1) + trunk.apply(_EYES_FROM_SHOULDERS_M)
    looking = trunk * Rotation.from_euler("Y", np.pi)  # a headset looks along its -Z
    page.evaluate(f"() => {{ {_NOW} }}")
    page.evaluate(_WEAR, np.hstack([eyes, looking.as_quat()]).tolist())
