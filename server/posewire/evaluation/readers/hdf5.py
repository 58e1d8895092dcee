"""h36m-fetch's annot.h5, and the older archive's one .h5 of world positions a take."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import InputFile, Part, Take3D, TakeKey
from posewire.evaluation.readers.common import check_rows, h36m_take, library, rows_by_take
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

MAX_DATASET_BYTES = 2**30
_LABELS = ("subject", "action", "subaction", "camera")


def read(source: InputFile, options: Options) -> Iterator[Part]:
    with library("h5py").File(source.path, "r") as file:
        names = list(file)
        if "3D_positions" in names:
            joints = _dataset(file, "3D_positions").T
            joints = h36m.kept_joints(joints.reshape(len(joints), -1, 3), (3,), "3D_positions")
            yield Take3D(source.key, source.name, h36m.LAYOUT, joints / h36m.MM_PER_M, "world")
            return
        if "pose" not in names:
            raise InputError("it is not h36m-fetch's annot.h5, since it has no group `pose`")
        points = h36m.kept_joints(_dataset(file, "pose/2d"), (2,), "pose/2d")
        joints = h36m.kept_joints(_dataset(file, "pose/3d"), (3,), "pose/3d") / h36m.MM_PER_M
        columns = {name: _dataset(file, name).astype(int).ravel() for name in ("frame", *_LABELS)}
    check_rows(**{"pose/2d": points, "pose/3d": joints}, **columns)
    labels = np.stack([columns[name] for name in _LABELS], 1)
    for rows in rows_by_take(labels, columns["frame"]):
        subject, action, subaction, camera = labels[rows[0]].tolist()
        key = TakeKey(h36m.subject_name(subject), h36m.numbered_take(action, subaction), str(camera))
        yield h36m_take(key, source.name, points[rows], options, joints[rows], columns["frame"][rows])


def _dataset(file: Any, name: str) -> Array:
    """HDF5 can point into other files on this computer, so only what is stored in place is read."""
    node = file
    for step in name.split("/"):
        link = node.get(step, getlink=True)
        if link is None:
            raise InputError(f"it has no `{name}`, and both the 2D and the 3D are needed")
        if not isinstance(link, library("h5py").HardLink):
            raise InputError(f"`{name}` is a link; store its numbers in the file itself")
        node = node[step]
    if node.external or node.is_virtual or node.dtype.kind not in "fiu":
        raise InputError(f"`{name}` must be numbers that are stored in the file itself")
    if node.nbytes > MAX_DATASET_BYTES:
        raise InputError(f"`{name}` expands past the limit of {MAX_DATASET_BYTES // 2**30} GiB; split the file")
    return node[()]
