"""Give each file to the reader of its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from posewire.evaluation.options import Options
from posewire.evaluation.parts import Note, Part, Source
from posewire.evaluation.readers import camera_files, hdf5, mmpose, motionbert, official, plain, videopose3d
from posewire.evaluation.sources import VIDEOS
from posewire.files.pickles import load_npz, load_pickle
from posewire_protocol.errors import InputError, SetupError


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Whatever goes wrong in reading a stranger's file is an InputError that names the file."""
    try:
        yield
    except SetupError:
        raise
    except InputError as error:
        raise InputError(f"{source.name}: {str(error).replace(str(source.path), 'it')}") from None
    except Exception as error:  # h5py, cdflib and a wrongly nested pickle raise nearly anything
        reason = f"{type(error).__name__}: {str(error).replace(str(source.path), 'it')[:160]}"
        raise InputError(f"{source.name} is cut off, or is not in a layout that is read ({reason})") from None


def read_all(sources: list[Source], options: Options, detector_dir: Path | None) -> Iterator[list[Part]]:
    """Each file's parts. Bare arrays come last, since mmpose's .npz claims the one that holds its detections."""
    arrays = [source for source in sources if _suffix(source) == ".npy"]
    for source in sorted(sources, key=lambda source: _suffix(source) == ".npy"):
        with naming(source):
            parts = list(_read(source, options, detector_dir, arrays))
        yield parts


def _suffix(source: Source) -> str:
    return "" if source.path.is_dir() else PurePosixPath(source.name).suffix.lower()


def _read(source: Source, options: Options, detector_dir: Path | None, arrays: list[Source]) -> Iterator[Part]:
    if source.path.is_file() and not source.path.stat().st_size:
        raise InputError("the file is empty")
    match _suffix(source):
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
        case ".json" if camera_files.is_camera_json(source):
            yield camera_files.read_json(source)
        case suffix if suffix in VIDEOS:
            yield plain.read_video(source, detector_dir)
        case _:
            yield from plain.read_clip(source, options)


def _read_npz(source: Source, options: Options, arrays: list[Source]) -> Iterator[Part]:
    members = load_npz(source.path)
    if "imgname" in members:
        detections = arrays.pop() if len(arrays) == 1 else None
        yield from mmpose.read(source, members, options, plain.open_array(detections) if detections else None)
        if detections:
            yield Note(f"The 2D is from {detections.label}, row for row.")
    elif "video_metadata" in members.get("metadata", {}):
        yield from plain.read_clip(source, options)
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


def _read_pickle(source: Source, options: Options) -> Iterator[Part]:
    with source.path.open("rb") as file:
        content = load_pickle(file)
    if isinstance(content, dict) and content.keys() & {"train", "test"}:
        yield from motionbert.read(source, content, options)
    elif isinstance(content, dict) and content and all(isinstance(key, tuple) for key in content):
        yield camera_files.read_mmpose(source, content)
    else:
        raise InputError("it is neither MotionBERT's (a dict with 'train' and 'test') nor mmpose's cameras.pkl")
