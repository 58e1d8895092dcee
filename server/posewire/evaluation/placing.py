"""A layout's points in 3D, from our lifted body and the 2D. Nothing here sees the truth, or a later frame.

The body gives each point's depth, and the 2D its direction. That adapts to skeletons that are not ours, such as
Human3.6M's. Arrays are (frames, points, 3) in metres in the camera's frame; `plane` is the 2D one unit ahead.
"""

from functools import cache

import numpy as np

from posewire.evaluation import skeletons
from posewire_models import markers
from posewire_models.inputs import POINTS
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, apply, cross, dot, norm, unit
from posewire_protocol.rotations import matrix_from_rotvec
from posewire_protocol.skeleton import JOINTS

_MIDDLES = {"pelvis": ("left_hip", "right_hip"), "mid_shoulder": ("left_shoulder", "right_shoulder")}
_CHEST, _SPINE_OFFSET = JOINTS.index("Chest"), np.array([0, 0.04, 0], np.float32)
_LEARN_EVERY, _DOUBT, _FIRST_DOUBT = 5, 0.03, 0.6  # an offset of zero counts as this share of the frames, plus so many
_OUTLIER_M, _NOISY_M, _LEAST_TRUST = 0.16, 0.007, 0.45
_LEAN_GAIN, _LEAN_LIMIT = 0.6, 0.13  # a camera that seems this many radians from where it should be is not there


def on_body(rotations: Array, joints: Array, layout: str) -> Array:
    """Where the layout's scored points usually are on bodies (frames, 22, …)."""
    placed = markers.for_average_person(rotations, joints, layout)
    points = dict(zip(POINTS, placed.swapaxes(0, 1), strict=True))
    points |= {name: (points[left] + points[right]) / 2 for name, (left, right) in _MIDDLES.items()}
    points["spine"] = joints[:, _CHEST] + rotations[:, _CHEST] @ _SPINE_OFFSET
    return np.stack([points[name] for name in skeletons.scored(layout)], 1)


@cache
def carriers(layout: str) -> Array:
    """For each point, the joint whose bone leads to it."""
    rest = np.tile(np.eye(3), (1, len(JOINTS), 1, 1))
    joints = skeleton.positions(rest, skeleton.OFFSETS)
    nearest = norm(on_body(rest, joints, layout)[0, :, None] - joints)[..., 0].argmin(1)
    return np.where(nearest == JOINTS.index("Head"), nearest, np.maximum(skeleton.PARENTS, 0)[nearest])


def lean(points: Array, up: Array, camera_height_m: float) -> Array:
    """Rotations (frames, 3, 3) that bring a camera towards its known height above the body's lowest point.

    From far away, the lifter cannot well tell a camera that looks down from a person who leans towards it.
    """
    middle = points.mean(1)
    seems_m = skeleton.ANKLE_HEIGHT - dot(points, up[:, None]).min(1)
    angle = (camera_height_m - seems_m) / norm(middle)
    return matrix_from_rotvec(unit(cross(middle, up)) * _LEAN_GAIN * angle * np.exp(-((angle / _LEAN_LIMIT) ** 4)))


def onto_rays(points: Array, axes: Array, plane: Array, seen: Array) -> Array:
    """Move the points that are `seen` (frames, points) towards their rays. `axes` are their carriers' rotations."""
    rays = unit(np.dstack([plane, np.ones_like(plane[..., 0])]))
    weight = seen[..., None] * _plausible(_to_rays(points, rays))
    points = points + _best_shift(points, plane, weight)[:, None]
    points = points + _own_offsets(_to_rays(points, rays), axes, rays, weight)
    rest = _to_rays(points, rays) * seen[..., None]
    return points + rest * _plausible(rest) * _trust(rest)


def _to_rays(points: Array, rays: Array) -> Array:
    return rays * dot(rays, points) - points


def _plausible(moves: Array) -> Array:
    """Near 0 for a point so far from the body's that the detector has blundered, and otherwise near 1."""
    return 1 / (1 + (dot(moves, moves) / _OUTLIER_M**2) ** 2)


def _best_shift(points: Array, plane: Array, weight: Array) -> Array:
    """(frames, 3): least squares of `shift_xy - plane * shift_z = plane * z - xy`."""
    gap = plane * points[..., 2:] - points[..., :2]
    mean_plane, mean_gap = ((weight * values).sum(1) / (weight.sum(1) + 1e-6) for values in (plane, gap))
    spread = plane - mean_plane[:, None]
    ahead = -(weight * spread * gap).sum((1, 2)) / ((weight * spread**2).sum((1, 2)) + 1e-4)
    return np.column_stack([mean_gap + mean_plane * ahead[:, None], ahead])


def _own_offsets(moves: Array, axes: Array, rays: Array, weight: Array) -> Array:
    """How far this skeleton's points are from the usual ones, by least squares over the frames so far.

    Each frame shows two of an offset's three components, so one seen from the front holds when the person turns.
    """
    some = slice(None, None, _LEARN_EVERY)
    to_bone, weight = axes[some].swapaxes(-1, -2), weight[some]
    along = apply(to_bone, rays[some])
    shown = np.cumsum(weight[..., None] * (np.eye(3) - along[..., None] * along[..., None, :]), 0)
    doubt = (_FIRST_DOUBT + _DOUBT * np.arange(len(shown)))[:, None, None, None] * np.eye(3)
    offsets = np.linalg.solve(shown + doubt, np.cumsum(weight * apply(to_bone, moves[some]), 0)[..., None])[..., 0]
    return np.einsum("fpij,fpj->fpi", axes, offsets.astype(axes.dtype).repeat(_LEARN_EVERY, 0)[: len(axes)])


def _trust(moves: Array) -> Array:
    """(frames, 1, 1): less for 2D that has jittered about the body so far."""
    jitter = np.median(norm(np.diff(moves, axis=0, prepend=moves[:1])), 1)
    return (_LEAST_TRUST + (1 - _LEAST_TRUST) / (1 + (mean_so_far(jitter) / _NOISY_M) ** 4))[:, None]


def mean_so_far(values: Array) -> Array:
    """Of (frames, 1), up to each frame."""
    return np.cumsum(values, 0) / np.arange(1, len(values) + 1)[:, None]
