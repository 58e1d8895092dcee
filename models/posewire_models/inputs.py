"""What the lifter is given for one frame. Training and serving both build these arrays.

The lifter's camera frame has x to the right, y up and z towards the viewer, so that a person who faces a level camera
has zero rotation.

points   (27, 4)  for each of POINTS: x and y on the plane one unit ahead, confidence (0 is missing), and the detector's
                  guess of how many metres nearer than the hips the point is
context  (8,)     indexed by the constants below
devices  (3, 10)  for the head and each hand, in a standard-size body, or zeros when it is not tracked. A hand has 1,
                  its position relative to the head, and the x and y axes of its joint. The head has its height in
                  HEAD_HEIGHT_M, how far it moves in HEAD_STRIDE_S, and its axes
"""

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.layouts import LAYOUTS

POINTS = (
    *LAYOUTS["coco17"],
    "neck",
    "head_top",
    *(f"{side}_{part}" for part in ("heel", "big_toe", "index", "pinky") for side in ("left", "right")),
)
MIRROR = np.array(
    [POINTS.index(n.replace("left", "right") if "left" in n else n.replace("right", "left")) for n in POINTS]
)

CONTEXT_SIZE = 8
UP_HINT = slice(0, 3)  # measured up, or else the side of the picture that is believed to be its top
UP_IS_MEASURED = 3
HAS_DEPTH = 4
LAYOUT_FLAG = {"blazepose33": 5, "h36m17": 6}  # these two put hips and shoulders elsewhere than the COCO family
TIME_STEP = 7  # seconds since the frame before
DEVICES_SHAPE = (3, 10)
HEAD_HEIGHT_M, HEAD_STRIDE_S = 1.5, 0.5
NEVER = 1e7  # the age, in seconds, of a frame that the refiner must not attend to


def sided(*parts: str) -> list[int]:
    """Indices in POINTS of the left and the right of each part."""
    return [POINTS.index(f"{side}_{part}") for part in parts for side in ("left", "right")]


def point_sources(layout: str) -> tuple[Array, Array]:
    """Which of POINTS the layout has, and their rows in it."""
    names = LAYOUTS[layout]
    found = np.array([(index, names.index(name)) for index, name in enumerate(POINTS) if name in names])
    return found[:, 0], found[:, 1]
