"""Give each file to the reader of its format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from posewire.evaluation.options import Options
from posewire.evaluation.parts import DamagedTake, InputFile, Note, Part
from posewire.evaluation.readers import camera_files, hdf5, mmpose, motionbert, official, plain, videopose3d, videos
from posewire.evaluation.sources import VIDEOS
from posewire.files.keypoints import json_files, reader
from posewire.files.keypoints.sources import read_bytes
from posewire.files.pickles import load_npz, load_pickle
from posewire_protocol.errors import InputError, SetupError


@contextmanager
def _naming(source: InputFile) -> Iterator[None]:
    """Whatever goes wrong in reading a stranger's file is an InputError that names the file."""
    try:
        yield
    except (SetupError, DamagedTake):
        raise
    except InputError as error:
        raise InputError(f"{source.name}: {str(error).replace(str(source.path), 'it')}") from None
    except Exception as error:  # h5py, cdflib and a wrongly nested pickle raise nearly anything
        reason = f"{type(error).__name__}: {str(error).replace(str(source.path), 'it')[:160]}"
        if _suffix(source) == ".cdf":
            raise DamagedTake(source, f"it is cut off or damaged ({reason})") from None
        raise InputError(f"{source.name} is cut off, or is not in a layout that is read ({reason})") from None


def read_all(sources: list[InputFile], options: Options, detector_dir: Path | None) -> Iterator[list[Part]]:
    """Each file's parts. Bare arrays come last, since mmpose's .npz claims the one that holds its detections."""
    arrays = [source for source in sources if _suffix(source) == ".npy"]
    for source in sorted(sources, key=lambda source: _suffix(source) == ".npy"):
        try:
            with _naming(source):
                parts = list(_read(source, options, detector_dir, arrays))
        except DamagedTake as damage:
            parts = [damage.note]
        yield parts


def _suffix(source: InputFile) -> str:
    return "" if source.path.is_dir() else PurePosixPath(source.name).suffix.lower()


def _read(source: InputFile, options: Options, detector_dir: Path | None, arrays: list[InputFile]) -> Iterator[Part]:
    suffix = _suffix(source)
    if source.path.is_file() and not source.path.stat().st_size:
        is_of_one_take = suffix in (".cdf", *VIDEOS)
        raise DamagedTake(source, "the file is empty") if is_of_one_take else InputError("the file is empty")
    match suffix:
        case ".npy":
            yield from plain.read_array(source, options) if arrays else ()
        case ".npz":
            yield from _read_npz(source, options, arrays)
        case ".pkl" | ".pickle":
            yield from _read_pickle(source, options)
        case ".cdf":
            yield from official.read(source, options)
        case ".h5" | ".hdf5":
            yield from hdf5.read(source, options)
        case ".xml":
            yield camera_files.read_xml(source)
        case ".json":
            yield from _read_json(source, options)
        case _ if suffix in VIDEOS:
            yield videos.read(source, detector_dir)
        case _:
            yield from plain.parts_of(source, reader.clip_from_path(source.path, plain.metadata_for(source, options)))


def _read_json(source: InputFile, options: Options) -> Iterator[Part]:
    text = read_bytes(source.path)
    content = json_files.parse_json(text)
    if camera_files.is_camera_json(content):
        yield camera_files.read_json(source, content)
        return
    clip = reader.clip_from_json(content, plain.metadata_for(source, options))
    if clip.truth is not None and re.search(rb"[\[,]\s*NaN\s*[\],]", text):  # the clip has made them missing points
        raise InputError("it holds NaN; give a missing keypoint confidence 0, and leave out frames without truth")
    yield from plain.parts_of(source, clip)


def _read_npz(source: InputFile, options: Options, arrays: list[InputFile]) -> Iterator[Part]:
    members = load_npz(source.path)
    if "imgname" in members:
        detections = arrays.pop() if len(arrays) == 1 else None
        yield from mmpose.read(source, members, options, plain.open_array(detections) if detections else None)
        if detections:
            yield Note(f"The 2D is from {detections.label}, row for row.")
    elif "video_metadata" in members.get("metadata", {}):
        yield from plain.parts_of(
            source, reader.clip_from_npz(members, source.label, plain.metadata_for(source, options))
        )
    elif members.keys() & {"positions_2d", "positions_3d"}:
        if "positions_2d" in members:
            yield from videopose3d.read_2d(source, members, options)
        if "positions_3d" in members:
            yield from videopose3d.read_3d(source, members)
    else:
        raise InputError(
            "it is neither VideoPose3D's (positions_2d or positions_3d) nor mmpose's (imgname, part and S); "
            f"it has {', '.join(members)[:120] or 'nothing'}"
        )


def _read_pickle(source: InputFile, options: Options) -> Iterator[Part]:
    with source.path.open("rb") as file:
        content = load_pickle(file)
    if isinstance(content, dict) and content.keys() & {"train", "test"}:
        yield from motionbert.read(source, content, options)
    elif isinstance(content, dict) and content and all(isinstance(key, tuple) for key in content):
        yield camera_files.read_mmpose(source, content)
    else:
        raise InputError("it is neither MotionBERT's (a dict with 'train' and 'test') nor mmpose's cameras.pkl")
