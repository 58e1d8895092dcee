"""What the readers of Human3.6M's layouts share."""

import importlib
from collections.abc import Iterator, Sized
from itertools import pairwise
from types import ModuleType

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import Take2D, Take3D, TakeKey
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError, SetupError

MAX_FRAMES = 4_000_000  # Human3.6M has 2.1 million with public truth
MAX_TAKES = 20_000


def library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise SetupError(f'reading this file needs {name}; in the checkout, run: pip install ".[h36m]"') from None


def picture_size(camera: str, options: Options) -> tuple[int, int]:
    return options.picture_size or h36m.CAMERA_SIZES.get(camera, (h36m.WIDTH_PX, h36m.WIDTH_PX))


def h36m_take(
    key: TakeKey,
    origin: str,
    keypoints: Array,
    options: Options,
    joints: Array | None = None,
    frames: Array | None = None,
) -> Take2D:
    """2D from one of Human3.6M's cameras, with any 3D in its frame. `frames` numbers the rows if some are left out."""
    numbers = np.arange(len(keypoints)) if frames is None else frames - frames[0]
    size = picture_size(key.camera, options)
    truth = None if joints is None else Take3D(key, origin, h36m.LAYOUT, joints, "camera")
    return Take2D(key, origin, h36m.LAYOUT, keypoints, numbers / (options.fps or h36m.FPS), size, truth=truth)


def check_rows(**columns: Sized) -> None:
    """A table's columns must be equally long."""
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length} frames" for name, length in lengths.items())
        raise InputError(f"the lengths do not match: {listed}")


def check_count(frames: int, takes: int = 1) -> None:
    if frames > MAX_FRAMES or takes > MAX_TAKES:
        raise InputError(f"that is past the limit of {MAX_FRAMES:,} frames or {MAX_TAKES:,} takes; split it")


def rows_by_take(labels: Array, frames: Array) -> Iterator[Array]:
    """The rows of each label, in the order of their frame numbers."""
    names, ids = np.unique(labels, return_inverse=True, axis=0 if labels.ndim > 1 else None)
    check_count(len(labels), len(names))
    order = np.lexsort((frames, ids))
    for start, end in pairwise(np.searchsorted(ids[order], range(len(names) + 1))):
        rows = order[start:end]
        if not np.diff(frames[rows]).all():
            raise InputError(f"{labels[rows[0]]} has the same frame number twice")
        yield rows
