"""Posewire's own keypoint clip, which states everything that other formats leave to be worked out."""

from typing import Any

import numpy as np

from posewire.files.clip import KeypointClip
from posewire.files.keypoints.detections import MAX_COORDINATE, check_length, numbers_in
from posewire.files.keypoints.metadata import ClipMetadata, metadata_in
from posewire.files.keypoints.names import normalised
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

_OPTIONS = {"layout": "--layout", "width": "--size", "height": "--size", "fps": "--fps"}


def is_own_clip(content: Any) -> bool:
    fields = normalised(content) if isinstance(content, dict) else {}
    return "keypoints" in fields and ("layout" in fields or "truth" in fields)


def read_own_clip(content: dict[str, Any], given: ClipMetadata) -> KeypointClip:
    fields = normalised(content)
    metadata = given.overriding(metadata_in(fields) | {"layout": fields.get("layout")})
    if metadata.layout is None or metadata.size is None or metadata.fps is None:
        lacking = next(name for name in _OPTIONS if getattr(metadata, name) is None)
        raise InputError(f'the clip has no "{lacking}"; add it, or pass {_OPTIONS[lacking]}')
    keypoints = _frames(fields["keypoints"], "keypoints", metadata.layout)
    keypoints[np.isnan(keypoints).any(-1)] = 0
    truth = None if fields.get("truth") is None else _frames(fields["truth"], "truth", metadata.layout)
    if truth is not None and len(truth) != len(keypoints):
        raise InputError(f"the clip has {len(keypoints)} frames of keypoints but {len(truth)} of truth")
    return KeypointClip(
        keypoints, np.arange(len(keypoints)) / metadata.fps, metadata.layout, metadata.size, metadata.focal_px, truth
    )


def _frames(frames: Any, field: str, layout: str) -> Array:
    """(frames, points, 3), with NaN for a frame that is empty or null."""
    if not isinstance(frames, list) or not frames:
        raise InputError(f'"{field}" must be a list of one or more frames')
    check_length(len(frames))
    count = len(LAYOUTS[layout])
    columns = "x, y and z" if field == "truth" else "x, y and confidence"
    result = np.full((len(frames), count, 3), np.nan)
    for index, frame in enumerate(frames):
        if frame is None or frame == []:
            continue
        rows = numbers_in(frame, f"frame {index}: {field}")
        if rows.shape == (count, 2) and field == "keypoints":
            rows = np.column_stack([rows, rows.any(1)])  # without confidences, a missing point is written as (0, 0)
        if rows.shape != (count, 3):
            raise InputError(f"frame {index}: {layout} has {count} rows of {columns}, but {field} is {rows.shape}")
        if (np.abs(rows) > MAX_COORDINATE).any():
            raise InputError(f"frame {index}: a number in {field} is infinite or huge; write a missing one as null")
        result[index] = rows
    return result
