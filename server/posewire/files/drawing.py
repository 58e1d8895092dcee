"""The two square panels of a preview: the keypoints on their picture, and the 3D figure. Colours are BGR."""

from itertools import pairwise

import cv2
import numpy as np

from posewire.tracking.pose import Pose
from posewire_models.inputs import POINTS
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_euler

Colour = tuple[int, int, int]

PANEL_PX = 480

_LEFT = (60, 160, 255)
_RIGHT = (255, 190, 70)
_MIDDLE = (235, 235, 235)
_BACKGROUND = (30, 24, 20)
_GRID = (70, 60, 55)
_SHADOW = (10, 8, 6)
_PLANTED = (120, 230, 120)

_THIN_PX = 1
_THICK_PX = 4
_HEAD_PX = 32
_RING_RADIUS_PX = 9
_SUBPIXEL_BITS = 4  # OpenCV takes a line's ends in fixed point

# The figure is seen from its side and a little above.
_WORLD_TO_VIEW = matrix_from_euler("XY", np.radians([12, -40]))
_VIEW_DISTANCE_M = 4.2
_VIEW_HEIGHT_M = 0.9  # of the point that is looked at
_VIEW_FOCAL = 1.7  # in panels
_NEAREST_M = 0.5  # anything nearer to the view is drawn as if it were here
_TILE_M = 0.5
_FLOOR_REACH_M = 2.0  # from the body to the floor's edge
_ONTO_FLOOR = (1, 0, 1)

_CHAINS = (("shoulder", "elbow", "wrist", "index"), ("shoulder", "hip", "knee", "ankle", "heel", "big_toe"))
_LINKS = [
    (POINTS.index(f"{side}_{start}"), POINTS.index(f"{side}_{end}"))
    for side in ("left", "right")
    for chain in _CHAINS
    for start, end in pairwise(chain)
]


def draw_keypoints(picture: Array, pose: Pose) -> Array:
    """The picture, fitted into a panel, with the keypoints that were used."""
    size = np.array(picture.shape[1::-1])
    width, height = fitted_size = np.maximum(size * PANEL_PX // size.max(), 1)
    x, y = corner = (PANEL_PX - fitted_size) // 2
    panel = np.zeros((PANEL_PX, PANEL_PX, 3), np.uint8)
    panel[y : y + height, x : x + width] = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    if pose.keypoints is None:
        return panel

    pixels = pose.keypoints[:, :2] * fitted_size / size + corner
    present = pose.keypoints[:, 2] > 0
    for start, end in _LINKS:
        if present[start] and present[end]:
            _line(panel, pixels[start], pixels[end], _colour_of(POINTS[end]), _THIN_PX)
    for point in np.flatnonzero(present):
        _line(panel, pixels[point], pixels[point], _colour_of(POINTS[point]), _THICK_PX)
    return panel


def draw_figure(pose: Pose, view_centre: Array) -> Array:
    """The body over a tiled floor, in a view of the point above `view_centre` (3,). Planted feet are ringed."""
    panel = np.full((PANEL_PX, PANEL_PX, 3), _BACKGROUND, np.uint8)
    _draw_floor(panel, view_centre)
    if not pose.tracked:
        cv2.putText(panel, "nobody", (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.8, _MIDDLE, _THIN_PX, cv2.LINE_AA)
        return panel

    joints = pose.positions()
    pixels = _project(joints, view_centre)
    shadow = _project(joints * _ONTO_FLOOR, view_centre)
    bones = list(enumerate(pose.tree.parents))[1:]
    for joint, parent in bones:
        _line(panel, shadow[parent], shadow[joint], _SHADOW, _THICK_PX)
    for joint, parent in bones:
        _line(panel, pixels[parent], pixels[joint], _colour_of(pose.tree.names[joint]), _THICK_PX)
    head = pixels[pose.tree.names.index("Head")]
    _line(panel, head, head, _MIDDLE, _HEAD_PX)
    for ankle in pixels[skeleton.pair("Foot")][pose.contacts > 0.5]:
        cv2.circle(panel, ankle.round().astype(int), _RING_RADIUS_PX, _PLANTED, _THIN_PX, cv2.LINE_AA)
    return panel


def _draw_floor(panel: Array, view_centre: Array) -> None:
    nearest_corner = (view_centre * _ONTO_FLOOR / _TILE_M).round() * _TILE_M
    reach = _FLOOR_REACH_M
    for along in np.arange(-reach, reach + _TILE_M / 2, _TILE_M):
        for ends in ([(along, 0, -reach), (along, 0, reach)], [(-reach, 0, along), (reach, 0, along)]):
            start, end = _project(nearest_corner + ends, view_centre)
            _line(panel, start, end, _GRID, _THIN_PX)


def _project(points: Array, view_centre: Array) -> Array:
    """Pixels (*, 2) in the panel of points (*, 3) in the world."""
    in_view = (points - (view_centre[0], _VIEW_HEIGHT_M, view_centre[2])) @ _WORLD_TO_VIEW.T
    depth = np.maximum(_VIEW_DISTANCE_M - in_view[..., 2:], _NEAREST_M)
    return PANEL_PX * (0.5 + _VIEW_FOCAL * in_view[..., :2] * (1, -1) / depth)


def _colour_of(name: str) -> Colour:
    if name.lower().startswith("left"):
        return _LEFT
    return _RIGHT if name.lower().startswith("right") else _MIDDLE


def _line(panel: Array, start: Array, end: Array, colour: Colour, width_px: int) -> None:
    fixed_start, fixed_end = (tuple((point * 2**_SUBPIXEL_BITS).astype(int)) for point in (start, end))
    cv2.line(panel, fixed_start, fixed_end, colour, width_px, cv2.LINE_AA, shift=_SUBPIXEL_BITS)
