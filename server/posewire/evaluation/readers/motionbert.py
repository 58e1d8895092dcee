"""MotionBERT's .pkl, whose truth is in pixels: x and y in the picture, and depth at the pelvis's scale.

It is turned back into metres in the camera's frame, so that a clip scores as it does in every other format.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import InputFile, Note, Part, TakeKey
from posewire.evaluation.readers.common import check_count, check_rows, h36m_take, picture_size, rows_by_take
from posewire.evaluation.skeletons import limb_bones
from posewire_protocol.arrays import Array, norm
from posewire_protocol.errors import InputError

_CLIP = re.compile(r"s_(\d+)_act_(\d+)_subact_(\d+)")
_BOX_MM = 2000  # the factor is this, over the width in pixels plus one of a box this wide at the pelvis

# Solving the lens, whose unknowns are the focal length and the centre's x and y.
_FRAMES_A_TAKE = 50
_LENS_UNITS_PX = np.array([300, 30, 30])  # about how far each may be from Human3.6M's usual one
_LENS_BOUNDS = (-3, 9)  # in those units; the focal length stays above zero
_PRIOR_WEIGHT = 3  # of a unit, in standard deviations of the limbs' lengths
_REWEIGHTINGS = 2


def read(source: InputFile, splits: dict[str, dict[str, Any]], options: Options) -> Iterator[Part]:
    """The train split, which is most of the memory, has no scale and is dropped from `splits`."""
    splits.pop("train", None)
    if "2.5d_factor" not in splits.get("test", {}):
        raise InputError("it has 2D without 3D in millimetres: that needs a test split with its `2.5d_factor`")
    yield from _read_split(source, splits["test"], options)
    yield Note("MotionBERT's truth was turned back into the camera's frame, so the protocol is VideoPose3D's.")


def _read_split(source: InputFile, split: dict[str, Any], options: Options) -> Iterator[Part]:
    points = h36m.kept_joints(np.asarray(split["joint_2d"])[..., :2], (2,), "joint_2d")
    factor = np.asarray(split["2.5d_factor"], np.float32).reshape(-1, 1, 1)
    in_pixels = "joint3d_image" in split
    joints = h36m.kept_joints(split["joint3d_image" if in_pixels else "joints_2.5d_image"], (3,), "the 3D")
    labels = {name: split[name] for name in ("source", "camera_name", "action", "confidence") if name in split}
    check_rows(**{"joint_2d": points, "the 3D": joints, "2.5d_factor": factor}, **labels)
    check_count(len(points))
    if not (np.isfinite(joints).all() and (factor > 0).all() and (factor < _BOX_MM).all()):
        raise InputError("the 3D or its 2.5d_factor holds NaN or an impossible number; leave those frames out")
    joints = joints if in_pixels else joints / factor
    if "confidence" in split:
        points = np.dstack([points, np.asarray(split["confidence"], np.float32).reshape(-1, h36m.JOINT_COUNT, 1)])

    by_camera: dict[str, list[tuple[TakeKey, Array]]] = defaultdict(list)
    ids: dict[str, int] = {}
    take_of_row = np.array([ids.setdefault(name, len(ids)) for name in split["source"]])
    for rows in rows_by_take(take_of_row, np.arange(len(points))):
        first = {name: str(split[name][rows[0]]) for name in ("source", "camera_name", "action") if name in split}
        key = _key(first["source"], first.get("camera_name", ""), first.get("action", ""))
        by_camera[key.camera].append((key, rows))
    for camera, views in by_camera.items():
        samples = [rows[:: len(rows) // _FRAMES_A_TAKE + 1] for _, rows in views]
        sample = np.concatenate(samples)
        starts = np.cumsum([0, *map(len, samples)])
        lens = _solve_lens(joints[sample], factor[sample], starts, picture_size(camera, options))
        for key, rows in views:
            metres = _in_metres(joints[rows], factor[rows], lens).astype(np.float32)
            yield h36m_take(key, source.name, points[rows], options, metres)


def _key(clip: str, camera: str, action: str) -> TakeKey:
    if not (numbers := _CLIP.match(clip)):
        raise InputError(f"the source {clip[:60]!r} is not named like s_09_act_05_subact_02_ca_01")
    take = h36m.numbered_take(int(numbers[2]), int(numbers[3]))
    if action and not action.isdigit():
        take = f"{h36m.take_name(action).split()[0]} {take.partition(' ')[2]}"
    return TakeKey(h36m.subject_name(numbers[1]), take, camera)


def _in_metres(joints: Array, factor: Array, lens: Array) -> Array:
    """`lens` is the focal length and the centre's x and y, in pixels."""
    focal = lens[0]
    centre = lens[1:]
    depth_mm = focal * _BOX_MM / (_BOX_MM / factor - 1) + (joints[..., 2:] - joints[:, :1, 2:]) * factor
    return np.dstack([(joints[..., :2] - centre) / focal * depth_mm, depth_mm]) / h36m.MM_PER_M


def _solve_lens(joints: Array, factor: Array, starts: Array, size: tuple[int, int]) -> Array:
    """The file has no cameras. The right one is that which keeps each limb's length the same throughout a take."""
    from scipy.optimize import least_squares

    usual_lens = np.array([h36m.FOCAL_PX, size[0] / 2, size[1] / 2])
    parents, children = np.transpose(limb_bones(h36m.LAYOUT))
    frame_counts = np.diff(starts)

    def stretch_mm(change: Array) -> Array:
        """How far each limb in each frame is from its mean length in the take."""
        body_mm = h36m.MM_PER_M * _in_metres(joints, factor, usual_lens + _LENS_UNITS_PX * change)
        lengths_mm = norm(body_mm[:, parents] - body_mm[:, children])[..., 0]
        means_mm = np.add.reduceat(lengths_mm, starts[:-1]) / frame_counts[:, None]
        return (lengths_mm - np.repeat(means_mm, frame_counts, 0)).ravel()

    def residuals(change: Array, prior_weight: float) -> Array:
        return np.r_[stretch_mm(change), prior_weight * change]

    change = np.zeros(3)
    for _ in range(_REWEIGHTINGS):  # the usual lens counts for as much as the limbs stretch in any case
        prior_weight = _PRIOR_WEIGHT * np.std(stretch_mm(change))
        change = least_squares(residuals, change, args=(prior_weight,), bounds=_LENS_BOUNDS).x
    return usual_lens + _LENS_UNITS_PX * change
