"""VideoPose3D's data_3d_h36m.npz and data_2d_h36m_*.npz."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import InputFile, Take2D, Take3D, TakeKey
from posewire.evaluation.readers.common import check_count, h36m_take
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import layout_name


def read_3d(source: InputFile, members: dict[str, Any]) -> Iterator[Take3D]:
    for key, joints in _takes(members["positions_3d"]):
        yield Take3D(key, source.name, h36m.LAYOUT, h36m.kept_joints(joints, (3,), f"the 3D of {key}"), "world")


def read_2d(source: InputFile, members: dict[str, Any], options: Options) -> Iterator[Take2D]:
    stated = str(members.get("metadata", {}).get("layout_name", "h36m")).lower()
    if stated not in ("h36m", "coco", "h36m17", "coco17") and not options.layout:
        raise InputError(f"its joints are in {stated[:20]!r} order; only the 17 joints of h36m or coco are read")
    layout = layout_name(options.layout or stated[:4] + "17")
    if layout not in (h36m.LAYOUT, "coco17"):
        raise InputError(f"its layout can be h36m17 or coco17, but not {layout}")
    for key, cameras in _takes(members["positions_2d"]):
        check_count(0, len(cameras))
        is_one_camera = isinstance(cameras, np.ndarray) and cameras.ndim == 3
        for index, points in enumerate([cameras] if is_one_camera else cameras):
            view = key._replace(camera=h36m.camera_name(index))
            keypoints = h36m.kept_joints(points, (2, 3), f"the 2D of {view}")
            yield replace(h36m_take(view, source.name, keypoints, options), layout=layout, may_run_on=True)


def _takes(subjects: dict[str, dict[str, Any]]) -> Iterator[tuple[TakeKey, Any]]:
    for subject, takes in subjects.items():
        for take, content in takes.items():
            yield TakeKey(h36m.subject_name(subject), h36m.take_name(str(take)), ""), content
