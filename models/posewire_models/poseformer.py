"""Run what `posewire train --poseformer` wrote. It waits for later frames, so only evaluation uses it."""

from pathlib import Path

import numpy as np

from posewire_models.runtime import open_session
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS, mirror_order

POSEFORMER_FILE = "poseformer.onnx"
LAYOUT_KEY = "layout"  # in the file's metadata
JOINT_LAYOUT = "h36m17"  # of its output
_FRAMES_AT_ONCE = 512  # over all windows in one call, which keeps its work in the processor's cache


def is_poseformer(model: str) -> bool:
    """Whether `--model` names such a folder, or the file in it."""
    return _file(model).name == POSEFORMER_FILE and _file(model).is_file()


def _file(model: str) -> Path:
    return Path(model) / POSEFORMER_FILE if Path(model).is_dir() else Path(model)


def normalised(pixels: Array, size: tuple[int, int]) -> Array:
    """Points (*, 2) with the picture's middle at zero and its sides at -1 and 1."""
    return ((2 * pixels - size) / size[0]).astype(np.float32)


def mirrored(points: Array, layout: str) -> Array:
    """Normalised points or joints (*, 17, 2 or 3) as a mirror shows them."""
    flipped = points[..., mirror_order(layout), :]
    flipped[..., 0] *= -1
    return flipped


def window_rows(centres: Array, frames: int, first: Array | int, last: Array | int) -> Array:
    """(centres, frames): the rows around each centre. A clip's first and last stand in for those beyond them."""
    return (centres[:, None] + np.arange(frames) - frames // 2).clip(first, last)


class PoseFormer:
    frames: int  # in a window; half of them lie in the future
    layout: str  # of the 2D points that it was trained on

    def __init__(self, model: str) -> None:
        try:
            self._session = open_session(_file(model), batch=None)
            self.layout = self._session.get_modelmeta().custom_metadata_map[LAYOUT_KEY]
            self.frames = int(self._session.get_inputs()[0].shape[1])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{model} was not written by `posewire train --poseformer`: {error}") from None

    def lift(self, pixels: Array, size: tuple[int, int]) -> Array:
        """Keypoints (frames, 17, 2) to Human3.6M's joints (frames, 17, 3).

        Those are metres from the pelvis, with x right, y down and z ahead. As published, each is the mean of the
        answers for the picture and for its mirror image.
        """
        if pixels.shape[1:] != (len(LAYOUTS[self.layout]), 2):
            raise InputError(f"PoseFormer takes frames × 17 × (x, y) in the {self.layout} layout, not {pixels.shape}")
        points = normalised(np.nan_to_num(pixels), size)
        joints = (self._run(points) + mirrored(self._run(mirrored(points, self.layout)), JOINT_LAYOUT)) / 2
        return joints - joints[:, :1]

    def _run(self, points: Array) -> Array:
        joints = np.empty((*points.shape[:2], 3), np.float32)
        step = max(1, _FRAMES_AT_ONCE // self.frames)
        for start in range(0, len(points), step):
            rows = window_rows(np.arange(start, min(start + step, len(points))), self.frames, 0, len(points) - 1)
            joints[start : start + step] = self._session.run(None, {"points": points[rows]})[0]
        return joints
