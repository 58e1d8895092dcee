"""Send a path to its format's reader."""

from pathlib import Path

import numpy as np

from posewire.files.clip import KeypointClip
from posewire.files.keypoints import arrays, folders, json_files, sources, tables, yolo
from posewire.files.keypoints.detections import Frame, gather
from posewire.files.keypoints.facts import Facts
from posewire.files.keypoints.own_clip import is_own_clip, read_own_clip
from posewire.files.keypoints.settle import settle
from posewire_protocol.errors import InputError


def is_keypoint_file(path: Path) -> bool:
    """Whether `read_keypoints` is the reader for it, going by its name."""
    return path.is_dir() or path.suffix.lower() in sources.SUFFIXES or _is_in_archive(path)


def read_keypoints(
    path: Path,
    *,
    layout: str | None = None,
    size: tuple[int, int] | None = None,
    fps: float | None = None,
    focal_px: float | None = None,
) -> KeypointClip:
    """Read a file, a folder of frames, or ARCHIVE.npz/VIDEO. The arguments replace, or stand in for, what it says."""
    width, height = size or (None, None)
    given = Facts.checked({"layout": layout, "width": width, "height": height, "fps": fps, "focal_px": focal_px})
    if _is_in_archive(path):
        return settle(arrays.read_npz(path.parent, path.name), given)
    if path.is_dir():
        files = folders.list_files(path)
        return settle(folders.read_frames(files), given) if len(files) > 1 else _read_file(files[0], given)
    if not path.is_file():
        raise InputError("no such file")
    with np.errstate(invalid="ignore"):  # from casting a NaN of the signalling kind
        return _read_file(path, given)


def _is_in_archive(path: Path) -> bool:
    return path.parent.suffix.lower() == ".npz" and path.parent.is_file()


def _read_file(path: Path, given: Facts) -> KeypointClip:
    sources.check_size(path)
    match path.suffix.lower():
        case ".json":
            content = json_files.parse_json(sources.read_bytes(path))
            if is_own_clip(content):
                return read_own_clip(content, given)
            found = json_files.read_json(content)
        case suffix if suffix in sources.JSON_LINES:
            lines = filter(bytes.strip, sources.read_bytes(path).splitlines())
            found = json_files.read_json([json_files.parse_json(line) for line in lines])
        case ".npy":
            found = arrays.read_array(arrays.load_npy(path), {})
        case ".npz":
            found = arrays.read_npz(path, None)
        case _:
            text = sources.read_text(path)
            found = gather([Frame(yolo.read_people(text))]) if yolo.is_yolo(text) else tables.read_table(text)
    return settle(found, given)
