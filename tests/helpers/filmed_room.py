"""Pictures of a patterned room from a camera whose movement is known, and a detector that is never wrong."""

from functools import cache

import cv2
import numpy as np

from posewire_models import markers
from posewire_models.inputs import point_sources
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_from_euler

SIZE = (640, 360)
FOCAL_PX = 512
EYE = np.array([0, 1.0, 3.5])  # the person stands at the origin

_WALLS = np.array([(-3.0, 0, -1.5), (3.0, 2.6, 4.5)])
_PATTERN_PX_PER_M = 80
_PATTERN_SIDE_PX = 1024
_FLIP = np.array([1, -1, -1])  # between the camera's frame and the image's axes


@cache
def pattern(seed=0):
    """Overlapping rectangles, like shelves and posters."""
    rng = np.random.default_rng(seed)
    image = np.full((_PATTERN_SIDE_PX, _PATTERN_SIDE_PX), 128, np.uint8)
    for x, y, width, height, grey in rng.integers((0, 0, 8, 8, 20), (*image.shape, 60, 60, 236), (1500, 5)):
        image[y : y + height, x : x + width] = grey
    return cv2.GaussianBlur(image, (0, 0), 1)


def facing(yaw_deg=0.0, pitch_deg=0.0, roll_deg=0.0):
    """The rotation from a camera's frame to the world."""
    return matrix_from_euler("YXZ", np.radians([yaw_deg, pitch_deg, roll_deg]))


def picture(rotation, eye=EYE, size=SIZE):
    """Each pixel's ray is followed to the nearest wall. This is done at a few pixels, and interpolated between them."""
    columns, rows = np.meshgrid(*((np.arange(side // 4) + 0.5) * 4 - side / 2 for side in SIZE))
    rays = np.dstack([columns, rows, np.full_like(rows, FOCAL_PX)]) * _FLIP @ rotation.T + 1e-9
    distance = ((np.where(rays > 0, _WALLS[1], _WALLS[0]) - eye) / rays).min(2, keepdims=True)
    x, y, z = np.moveaxis(eye + distance * rays, 2, 0)
    on_pattern = np.dstack([x + z, y - z / 2]).astype(np.float32) * _PATTERN_PX_PER_M + _PATTERN_SIDE_PX / 2
    grey = cv2.remap(pattern(), cv2.resize(on_pattern, size), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def keypoints(scene, frame, rotation, eye=EYE, size=SIZE):
    """One frame of a `Scene`, as rows of x, y and confidence."""
    frames = slice(frame, frame + 1)
    seen = (markers.for_average_person(scene.world[frames], scene.joints[frames], "coco17")[0] - eye) @ rotation * _FLIP
    pixels = (FOCAL_PX * seen[:, :2] / seen[:, 2:] + np.divide(SIZE, 2)) * size[0] / SIZE[0]
    ours, theirs = point_sources("coco17")
    rows = np.ones((len(LAYOUTS["coco17"]), 3))
    rows[theirs, :2] = pixels[ours]
    return rows


def gravity(rotation):
    return -rotation[1] * _FLIP


class ToldDetector:
    """Finds whatever it was last told."""

    layout = "coco17"
    has_depth = False
    spare_detail = 1.0
    shot = 0
    keypoints = None

    def detect(self, image, elapsed_s):
        return self.keypoints
