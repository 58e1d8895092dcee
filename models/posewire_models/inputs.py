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
from posewire_protocol.mirroring import mirror_indices

POINTS = (
    *LAYOUTS["coco17"],
    "neck",
    "head_top",
    *(f"{side}_{part}" for part in ("heel", "big_toe", "index", "pinky") for side in ("left", "right")),
)
MIRROR = np.array(mirror_indices(POINTS))

CONTEXT_SIZE = 8
UP_HINT = slice(0, 3)  # measured up, or else the side of the picture that is believed to be its top
UP_IS_MEASURED = 3
HAS_DEPTH = 4  # the points' fourth column is filled in
LAYOUT_FLAG = {"blazepose33": 5, "h36m17": 6}  # these two put hips and shoulders elsewhere than the COCO family
TIME_STEP = 7  # seconds since the frame before
DEVICES_SHAPE = (3, 10)
HEAD_HEIGHT_M = 1.5  # the unit of the head's height, so that a standing person's is about 1
HEAD_STRIDE_S = 0.5  # the head's velocity is given as how far it moves in this time
HEAD_MOTION = (..., 0, slice(1, 4))  # where in `devices` that distance is
_HIGHEST_HEAD = 1.6  # in HEAD_HEIGHT_M. This and the next keep a faulty device near what training saw
_FURTHEST_DEVICE_M = 3.0
NEVER = 1e7  # the age, in seconds, of a frame that the refiner must not attend to


def sided(*parts: str) -> list[int]:
    """Indices in POINTS of the left and the right of each part."""
    return [POINTS.index(f"{side}_{part}") for part in parts for side in ("left", "right")]


def point_sources(layout: str) -> tuple[Array, Array]:
    """Which of POINTS the layout has, and their rows in it."""
    names = LAYOUTS[layout]
    found = np.array([(index, names.index(name)) for index, name in enumerate(POINTS) if name in names])
    return found[:, 0], found[:, 1]


def pack_devices(positions: Array, rotations: Array, head_velocity: Array, head_height: Array, tracked: Array) -> Array:
    """The lifter's `devices` (*, 3, 10), from a standard-size body in the camera's frame.

    `positions` (*, 3, 3) and `rotations` (*, 3, 3, 3) are the head joint's and the wrists'. `head_velocity` is (*, 3),
    `head_height` (*,) is above the floor, and `tracked` (*, 3) says which devices count.
    """
    devices = np.ones((*tracked.shape, DEVICES_SHAPE[1]))
    devices[..., 0, 0] = np.minimum(np.maximum(head_height / HEAD_HEIGHT_M, 0), _HIGHEST_HEAD)
    offsets = positions - positions[..., :1, :]
    offsets[..., 0, :] = HEAD_STRIDE_S * head_velocity
    devices[..., 1:4] = np.minimum(np.maximum(offsets, -_FURTHEST_DEVICE_M), _FURTHEST_DEVICE_M)
    devices[..., 4:7] = rotations[..., 0]
    devices[..., 7:10] = rotations[..., 1]
    return devices * tracked[..., None]
