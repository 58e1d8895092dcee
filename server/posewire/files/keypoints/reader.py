"""Send a path to its format's reader."""

from pathlib import Path
from typing import Any

import numpy as np

from posewire.files.clip import KeypointClip
from posewire.files.keypoints import arrays, folders, json_files, sources, tables, yolo
from posewire.files.keypoints.assembly import assemble_clip
from posewire.files.keypoints.detections import Entry, gather
from posewire.files.keypoints.metadata import ClipMetadata
from posewire.files.keypoints.own_clip import is_own_clip, read_own_clip
from posewire.files.pickles import load_npz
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
    return clip_from_path(Path(path), ClipMetadata.from_options(layout, size, fps, focal_px))


def clip_from_path(path: Path, given: ClipMetadata) -> KeypointClip:
    if _is_in_archive(path):
        return clip_from_npz(load_npz(path.parent), path.parent.name, given, video=path.name)
    if path.is_dir():
        files = folders.list_files(path)
        return assemble_clip(folders.read_frames(files), given) if len(files) > 1 else _read_file(files[0], given)
    if not path.is_file():
        raise InputError("no such file")
    return _read_file(path, given)


def clip_from_json(content: Any, given: ClipMetadata) -> KeypointClip:
    """From what a JSON file holds."""
    if is_own_clip(content):
        return read_own_clip(content, given)
    return assemble_clip(json_files.read_json(content), given)


def clip_from_npz(members: dict[str, Any], name: str, given: ClipMetadata, video: str | None = None) -> KeypointClip:
    """From what the .npz file of that name holds. `video` picks one of the videos in VideoPose3D's archive."""
    return assemble_clip(arrays.read_npz(members, name, video), given)


def _is_in_archive(path: Path) -> bool:
    return path.parent.suffix.lower() == ".npz" and path.parent.is_file()


@np.errstate(invalid="ignore")  # from casting a NaN of the signalling kind
def _read_file(path: Path, given: ClipMetadata) -> KeypointClip:
    sources.check_size(path)
    match path.suffix.lower():
        case ".json":
            return clip_from_json(json_files.parse_json(sources.read_bytes(path)), given)
        case ".npz":
            return clip_from_npz(load_npz(path), path.name, given)
        case ".npy":
            detections = arrays.read_array(arrays.load_npy(path), {})
        case suffix if suffix in sources.JSON_LINES:
            lines = filter(bytes.strip, sources.read_bytes(path).splitlines())
            detections = json_files.read_json([json_files.parse_json(line) for line in lines])
        case _:
            text = sources.read_text(path)
            detections = gather([Entry(yolo.read_people(text))]) if yolo.is_yolo(text) else tables.read_table(text)
    return assemble_clip(detections, given)
