"""mmpose's h36m_train.npz and h36m_test.npz, where only the pictures' names say what each row is."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import InputFile, Part
from posewire.evaluation.readers.common import check_count, check_rows, h36m_take, rows_by_take
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_PICTURE = re.compile(r"(.*)_(\d{1,9})\.\w+")


def read(source: InputFile, members: dict[str, Any], options: Options, detections: Array | None) -> Iterator[Part]:
    """`detections`, row for row, stand in for the file's own 2D."""
    if "S" not in members:
        raise InputError("it has 2D without 3D: its array `S` is missing")
    points = h36m.kept_joints(members["part"] if detections is None else detections, (3, 2), "the 2D")
    joints = h36m.kept_joints(members["S"], (4, 3), "the 3D")[..., :3]
    check_rows(**{"imgname": members["imgname"], "the 2D": points, "the 3D": joints})
    check_count(len(points))
    labels: dict[str, int] = {}
    ids = np.empty(len(points), int)
    frames = np.empty(len(points), int)
    for row, name in enumerate(members["imgname"]):
        text = name.decode() if isinstance(name, bytes) else str(name)
        if not (picture := _PICTURE.fullmatch(text)):
            raise InputError(f"{text[:80]!r} is not named like S1_Directions_1.54138969_000001.jpg")
        ids[row] = labels.setdefault(picture[1], len(labels))
        frames[row] = int(picture[2])
    names = list(labels)
    for rows in rows_by_take(ids, frames):
        key = source._replace(name=names[ids[rows[0]]] + ".jpg").key
        yield h36m_take(key, source.name, points[rows], options, joints[rows], frames[rows])
