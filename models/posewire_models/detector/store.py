"""Get BlazePose's two networks as ONNX files: from the cache, from a folder, or from Google's own wheel."""

import hashlib
import io
import os
import threading
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from posewire_protocol.errors import SetupError
from posewire_protocol.whole_files import replacing

WHEEL = "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"  # only a zip file to us, on any platform
WHEEL_SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
FINDER_FILE = "pose_detection.tflite"
LANDMARK_FILES = tuple(f"pose_landmark_{size}.tflite" for size in ("full", "heavy", "lite"))

# Each graph's outputs, told apart by their sizes, and the range of its pixels. The landmark network's other output,
# a segmentation mask, costs half of its time and is cut.
FINDER_GRAPH = ((2254 * 12, 2254), (-1.0, 1.0))
LANDMARK_GRAPH = ((39 * 5, 1, 39 * 64 * 64, 39 * 3), (0.0, 1.0))

_FULL_LANDMARKS_SHA256 = "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
_CONVERSION = 3  # raise when the converter's output changes, so that cached files are made again
_TIMEOUT_S = 30
_lock = threading.Lock()


class DetectorFiles(NamedTuple):
    finder: Path
    landmarks: Path
    quick_landmarks: Path  # in 8 bits, if there is such a form
    overflow_probe: Path


def cache_dir() -> Path:
    return Path(os.environ.get("POSEWIRE_CACHE_DIR") or platformdirs.user_cache_path("posewire", appauthor=False))


def _cached(key: str) -> DetectorFiles:
    return DetectorFiles(*(cache_dir() / f"{key[:16]}-{_CONVERSION}-{name}.onnx" for name in DetectorFiles._fields))


def is_downloaded() -> bool:
    return all(path.exists() for path in _cached(WHEEL_SHA256))


def detector_files(folder: Path | None = None) -> DetectorFiles:
    """The converted networks. Without a folder, the first call downloads 36 MB and shows its progress."""
    sources = _from_folder(folder) if folder else None
    key = hashlib.sha256(b"".join(sources)).hexdigest() if sources else WHEEL_SHA256
    files = _cached(key)
    with _lock:
        if not all(path.exists() for path in files):
            _convert(sources or from_wheel(download_wheel()), files)
    return files


def download_wheel() -> bytes:
    """Fetch the wheel into memory, from the package index that pip's environment variable names, or else PyPI."""
    import pypi_simple  # these take longer to import than a cached detector takes to load
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    wheel = bytearray()
    try:
        with pypi_simple.PyPISimple(os.environ.get("PIP_INDEX_URL") or pypi_simple.PYPI_SIMPLE_ENDPOINT) as index:
            packages = index.get_project_page("mediapipe", timeout=_TIMEOUT_S).packages
            url = {package.filename: package.url for package in packages}[WHEEL]
            with (
                index.s.get(url, stream=True, timeout=_TIMEOUT_S) as response,
                Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)) as progress,
            ):
                response.raise_for_status()
                size = float(response.headers.get("Content-Length", 0)) or None
                task = progress.add_task("Downloading the detector, once", total=size)
                for chunk in response.iter_content(1 << 16):
                    wheel += chunk
                    progress.advance(task, len(chunk))
    except (OSError, KeyError, pypi_simple.NoSuchProjectError, pypi_simple.UnsupportedContentTypeError) as error:
        raise SetupError(
            f"the detector could not be downloaded ({type(error).__name__}). Check the connection and try again, "
            f"or put {WHEEL} in a folder and pass --detector-dir. Keypoint input works without it."
        ) from error
    return bytes(wheel)


def from_wheel(wheel: bytes) -> tuple[bytes, bytes]:
    """The two TFLite files, once the wheel has proved to be Google's."""
    if hashlib.sha256(wheel).hexdigest() != WHEEL_SHA256:
        raise SetupError(f"{WHEEL} does not have the expected SHA-256, so it is damaged or altered; download it again")
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        members = {Path(name).name: name for name in archive.namelist()}
        return archive.read(members[FINDER_FILE]), archive.read(members[LANDMARK_FILES[0]])


def _from_folder(folder: Path) -> tuple[bytes, bytes]:
    """Loose files come first, and the wheel supplies whichever is missing."""

    def first(names: Iterable[str]) -> bytes | None:
        return next(((folder / name).read_bytes() for name in names if (folder / name).is_file()), None)

    finder, landmarks = first([FINDER_FILE]), first(LANDMARK_FILES)
    if finder and landmarks:
        return finder, landmarks
    if wheel := first([WHEEL]):
        packed = from_wheel(wheel)
        return finder or packed[0], landmarks or packed[1]
    raise SetupError(f"{folder} must hold {WHEEL}, or else {FINDER_FILE} and one of {', '.join(LANDMARK_FILES)}")


def _convert(sources: tuple[bytes, bytes], files: DetectorFiles) -> None:
    from posewire_models.detector.narrow import narrowable
    from posewire_models.detector.quantise import RANGES_FILE, overflow_probe, quantise
    from posewire_models.detector.tflite_to_onnx import convert

    try:
        finder, landmarks = convert(sources[0], *FINDER_GRAPH), narrowable(convert(sources[1], *LANDMARK_GRAPH))
    except Exception as error:  # flatbuffers reads a foreign file until any kind of error stops it
        raise SetupError(f"a .tflite file in the detector's folder is not BlazePose's ({error!r})") from error
    quick = landmarks
    if hashlib.sha256(sources[1]).hexdigest() == _FULL_LANDMARKS_SHA256:  # the one whose ranges we have measured
        quick = quantise(landmarks, {name: array.astype(float) for name, array in np.load(RANGES_FILE).items()})
    try:
        for model, path in zip((finder, landmarks, quick, overflow_probe()), files, strict=True):
            with replacing(path) as unfinished:
                unfinished.write_bytes(model.SerializeToString())
    except OSError as error:
        raise SetupError(f"cannot cache the detector ({error}); set POSEWIRE_CACHE_DIR to a writable folder") from error
