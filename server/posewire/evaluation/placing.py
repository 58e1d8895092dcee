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
_CHEST = JOINTS.index("Chest")
_SPINE_FROM_CHEST_M = np.array([0, 0.04, 0], np.float32)

_PITCH_GAIN = 0.6  # of the error in the camera's pitch that is corrected
_MOST_PITCH_ERROR_RAD = 0.13  # a camera that seems further than this from where it should be is not there

# Each point's offset is learnt from every few frames, by ridge regression. An offset of zero counts as so many of
# those frames, and so many more for each.
_LEARN_EVERY_FRAMES = 5
_RIDGE_AT_START = 0.6
_RIDGE_PER_FRAME = 0.03

_OUTLIER_M = 0.16  # a point that is this far from its ray counts for half
_NOISY_M = 0.007  # the 2D's jitter from frame to frame at which the gain is halfway to its least
_LEAST_GAIN = 0.45  # of the way to its ray that a point is moved


def on_body(rotations: Array, joints: Array, layout: str) -> Array:
    """Where the layout's scored points usually are, from world rotations and positions (frames, joints, …)."""
    placed = markers.for_average_person(rotations, joints, layout)
    points = dict(zip(POINTS, placed.swapaxes(0, 1), strict=True))
    points |= {name: (points[left] + points[right]) / 2 for name, (left, right) in _MIDDLES.items()}
    points["spine"] = joints[:, _CHEST] + rotations[:, _CHEST] @ _SPINE_FROM_CHEST_M
    return np.stack([points[name] for name in skeletons.scored(layout)], 1)


@cache
def parent_joints(layout: str) -> Array:
    """For each point, the joint whose bone leads to it. Points on the head turn with the head."""
    unrotated = np.tile(np.eye(3), (1, len(JOINTS), 1, 1))
    joints = skeleton.positions(unrotated, skeleton.OFFSETS)
    nearest = norm(on_body(unrotated, joints, layout)[0, :, None] - joints)[..., 0].argmin(1)
    return np.where(nearest == JOINTS.index("Head"), nearest, np.maximum(skeleton.PARENTS, 0)[nearest])


def pitch_correction(points: Array, up: Array, camera_height_m: float) -> Array:
    """Rotations (frames, 3, 3) that bring a camera towards its known height above the body's lowest point.

    From far away, the lifter cannot well tell a camera that looks down from a person who leans towards it.
    """
    centre = points.mean(1)
    apparent_height_m = skeleton.ANKLE_HEIGHT - dot(points, up[:, None]).min(1)
    error_rad = (camera_height_m - apparent_height_m) / norm(centre)
    plausibility = np.exp(-((error_rad / _MOST_PITCH_ERROR_RAD) ** 4))
    return matrix_from_rotvec(unit(cross(centre, up)) * _PITCH_GAIN * error_rad * plausibility)


def onto_rays(points: Array, bone_rotations: Array, plane: Array, present: Array) -> Array:
    """Move the points that are `present` (frames, points) towards their rays: the body as a whole, and then each.

    `bone_rotations` (frames, points, 3, 3) are those of the points' `parent_joints`.
    """
    rays = unit(np.dstack([plane, np.ones_like(plane[..., 0])]))
    weights = present[..., None] * _inlier_weights(_to_rays(points, rays))
    points = points + _best_shift(points, plane, weights)[:, None]
    points = points + _learnt_offsets(_to_rays(points, rays), bone_rotations, rays, weights)
    residuals = _to_rays(points, rays) * present[..., None]
    return points + residuals * _inlier_weights(residuals) * _gain(residuals)


def _to_rays(points: Array, rays: Array) -> Array:
    """From each point to the nearest place on its ray."""
    return rays * dot(rays, points) - points


def _inlier_weights(residuals: Array) -> Array:
    """Near 0 for a point so far from the body's that the detector has blundered, and otherwise near 1."""
    return 1 / (1 + (dot(residuals, residuals) / _OUTLIER_M**2) ** 2)


def _best_shift(points: Array, plane: Array, weights: Array) -> Array:
    """(frames, 3): least squares of `shift_xy - plane * shift_z = plane * z - xy`."""

    def weighted_mean(values: Array) -> Array:
        return (weights * values).sum(1) / (weights.sum(1) + 1e-6)

    gap = plane * points[..., 2:] - points[..., :2]
    mean_plane = weighted_mean(plane)
    spread = plane - mean_plane[:, None]
    shift_z = -(weights * spread * gap).sum((1, 2)) / ((weights * spread**2).sum((1, 2)) + 1e-4)
    return np.column_stack([weighted_mean(gap) + mean_plane * shift_z[:, None], shift_z])


def _learnt_offsets(residuals: Array, bone_rotations: Array, rays: Array, weights: Array) -> Array:
    """How far this skeleton's points are from the usual ones, by least squares over the frames so far.

    An offset is fixed in its bone's frame. Each picture shows two of its three components, so one that is seen from
    the front still holds when the person turns.
    """
    sampled = slice(None, None, _LEARN_EVERY_FRAMES)
    camera_to_bone = bone_rotations[sampled].swapaxes(-1, -2)
    weights = weights[sampled]
    rays_in_bone = apply(camera_to_bone, rays[sampled])
    across_ray = np.eye(3) - rays_in_bone[..., None] * rays_in_bone[..., None, :]
    normal_matrices = np.cumsum(weights[..., None] * across_ray, 0)
    right_sides = np.cumsum(weights * apply(camera_to_bone, residuals[sampled]), 0)
    ridge = (_RIDGE_AT_START + _RIDGE_PER_FRAME * np.arange(len(weights)))[:, None, None, None] * np.eye(3)
    offsets = np.linalg.solve(normal_matrices + ridge, right_sides[..., None])[..., 0].astype(bone_rotations.dtype)
    held_offsets = offsets.repeat(_LEARN_EVERY_FRAMES, 0)[: len(bone_rotations)]
    return np.einsum("fpij,fpj->fpi", bone_rotations, held_offsets)


def _gain(residuals: Array) -> Array:
    """(frames, 1, 1): 1 for steady 2D, and less for 2D that has jittered about the body so far."""
    jitter_m = np.median(norm(np.diff(residuals, axis=0, prepend=residuals[:1])), 1)
    return (_LEAST_GAIN + (1 - _LEAST_GAIN) / (1 + (mean_so_far(jitter_m) / _NOISY_M) ** 4))[:, None]


def mean_so_far(values: Array) -> Array:
    """Of (frames, 1), up to each frame."""
    return np.cumsum(values, 0) / np.arange(1, len(values) + 1)[:, None]
