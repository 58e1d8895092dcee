"""Folders with a file for each frame, as OpenPose and YOLO write them."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from posewire.files.keypoints import arrays, json_files, yolo
from posewire.files.keypoints.detections import Detections, Entry, check_length, gather
from posewire.files.keypoints.json_files import FrameFile
from posewire.files.keypoints.sources import SUFFIXES, read_bytes, read_text
from posewire.files.keypoints.stamps import split_number
from posewire_protocol.errors import InputError

_OF_ONE_FRAME = (".json", ".txt", ".npy")


def list_files(folder: Path) -> list[Path]:
    """Its keypoint files, or those of its `labels` folder, where YOLO puts them."""
    folder = folder / "labels" if (folder / "labels").is_dir() else folder
    paths = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    if not (files := sorted(filter(Path.is_file, paths))):
        raise InputError("this folder holds no keypoint files; for videos, name the files in it")
    return files


def read_frames(files: list[Path]) -> Detections:
    """From one numbered series of files. A stray file, such as a list of classes, is passed over."""
    series: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    for path in files:
        pattern, number = split_number(path.name)
        if number is not None and path.suffix.lower() in _OF_ONE_FRAME:
            series[f"{pattern}{path.suffix}".lower()].append((number, path))
    found = [name for name in series if len(series[name]) > 1] or list(series)
    if not found:
        raise InputError("this folder's files are not numbered frames; name the files instead of the folder")
    if len(found) > 1:
        raise InputError(f"this folder mixes {found[0]} and {found[1]}; put each video's frames in a folder of its own")
    check_length(len(series[found[0]]))
    entries: list[Entry] = []
    for number, path in sorted(series[found[0]]):
        try:
            file = _read_frame(path)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
        entries.append(replace(file.entry, frame_number=number))
    return gather(entries, file.labels, file.metadata)


def _read_frame(path: Path) -> FrameFile:
    if path.suffix.lower() == ".txt":
        return FrameFile(Entry(yolo.read_people(read_text(path))), None, {})
    if path.suffix.lower() == ".npy":
        array = arrays.load_npy(path)
        people = list(arrays.read_array(array, {}).rows) if array.size and array.ndim else []
        return FrameFile(Entry(people), None, {})
    return json_files.read_frame_file(json_files.parse_json(read_bytes(path)))
