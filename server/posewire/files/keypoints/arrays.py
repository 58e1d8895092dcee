"""NumPy files: a plain array of keypoints, or VideoPose3D's archive of a custom video."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from posewire.files.keypoints.detections import (
    MAX_COLUMNS,
    POINT_COUNTS,
    Detections,
    check_length,
    numbers_in,
    unflatten,
)
from posewire.files.keypoints.metadata import metadata_in
from posewire.files.keypoints.names import first_of, normalised
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

# What an .npz file calls its arrays, in order of preference.
_POINTS = ("keypoints", "keypoints2d", "keypoint", "kpts", "poselandmarks", "landmarks", "poses", "pose", "joints")
_SCORES = ("keypointscores", "keypointscore", "scores", "confidence")


def load_npy(path: Path) -> Array:
    try:
        array = np.lib.format.open_memmap(path, "r")  # so that a header cannot ask for more than the file holds
    except (ValueError, OverflowError, TypeError, SyntaxError, TokenError) as error:
        raise InputError(f"not a NumPy array of numbers: {error}") from None
    return _as_floats(array)


def read_npz(members: dict[str, Any], file_name: str, video: str | None) -> Detections:
    """`video` picks one of the videos in VideoPose3D's archive."""
    members = normalised(members)
    if "positions2d" in members:
        return _custom_video(file_name, _unwrapped(members["positions2d"]), _unwrapped(members.get("metadata")), video)
    if video is not None:
        raise InputError(f"{file_name} is not VideoPose3D's archive of videos, so it has no {video}")
    points = next(iter(members.values())) if len(members) == 1 else first_of(members, _POINTS)
    if points is None:
        raise InputError(f'no array is named "keypoints"; it has {", ".join(members)[:200] or "none"}')
    points = _as_floats(points)
    scores = first_of(members, _SCORES)
    if scores is not None and np.shape(scores) == points.shape[:-1]:
        points = np.concatenate([points, _as_floats(scores)[..., None]], -1)
    return read_array(points, {name: _unwrapped(value) for name, value in metadata_in(members).items()})


def read_array(array: Array, metadata: dict[str, Any]) -> Detections:
    """Frames × points × columns, perhaps with an axis of people, the frames last, or each frame in one row."""
    shape = array.shape
    if array.ndim == 2:
        is_one_frame = shape[0] in POINT_COUNTS and shape[1] <= MAX_COLUMNS
        array = array[None] if is_one_frame else unflatten(array)
    elif array.ndim == 3 and shape[0] in POINT_COUNTS and shape[1] < MAX_COLUMNS < shape[2]:  # the frames are last
        array = array.transpose(2, 0, 1)
    if array.ndim == 3:
        array = array[:, None]
    elif array.ndim == 4 and shape[0] < shape[1]:  # there are more frames than people
        array = array.swapaxes(0, 1)
    if array.ndim != 4 or not array.size:
        raise InputError(f"the array must be frames × points × (x, y and perhaps confidence), not {shape}")
    frames, people = array.shape[:2]
    check_length(frames)
    rows = array.reshape(frames * people, *array.shape[2:])
    return Detections(rows, np.arange(frames).repeat(people), np.arange(frames), metadata=metadata)


def _custom_video(file_name: str, videos: Any, metadata: Any, video: str | None) -> Detections:
    is_custom = isinstance(videos, dict) and all(isinstance(own, dict) and "custom" in own for own in videos.values())
    if not (is_custom and videos):
        raise InputError("this is a whole data set, not a custom video; give it and its 3D to `posewire evaluate`")
    if video is None and len(videos) == 1:
        video = next(iter(videos))
    if video not in videos:
        listed = ", ".join(map(str, videos))[:500]
        raise InputError(f"it holds the videos {listed}; name one, like {file_name}/{next(iter(videos))}")
    sizes = metadata.get("video_metadata") if isinstance(metadata, dict) else None
    size = sizes.get(video) if isinstance(sizes, dict) else None
    stated = {"width": _unwrapped(size.get("w")), "height": _unwrapped(size.get("h"))} if isinstance(size, dict) else {}
    return read_array(numbers_in(videos[video]["custom"]), stated)


def _unwrapped(value: Any) -> Any:
    """The Python object in an array of one."""
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value


def _as_floats(value: Any) -> Array:
    if isinstance(value, np.ndarray) and value.dtype.kind not in "fiuO":
        raise InputError(f"the array must hold numbers, not {value.dtype}")
    return numbers_in(value)
