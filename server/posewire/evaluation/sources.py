"""From the files, folders and archives that were given to the files that can be read."""

import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from posewire.evaluation.parts import InputFile
from posewire_protocol.errors import InputError

MAX_EXPANDED_BYTES = 16 * 2**30
MAX_MEMBERS = 100_000
MAX_RATIO = 100  # of an archive's unpacked size to its own; keypoints as text shrink about tenfold
_ANY_RATIO_BELOW_BYTES = 64 * 2**20
_LONGEST_NAME = 60  # characters, so that a whole path stays within Windows' limit
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz")
VIDEOS = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg")
_DATA = (".npz", ".npy", ".cdf", ".h5", ".hdf5", ".pkl", ".pickle", ".json", ".csv", ".tsv", ".xml", *VIDEOS)
_ONE_FRAME = re.compile(r"\d(_keypoints\.json|\.txt)$", re.IGNORECASE)  # as OpenPose and YOLO write them


class SafeFolder:
    """Safe places in `root` for strangers' files. Those from one folder stay together, and none replaces another."""

    def __init__(self, root: Path) -> None:
        self._new_folder: Callable[[], Path] = lambda: Path(tempfile.mkdtemp(dir=root))
        self._folders: dict[str, Path] = defaultdict(self._new_folder)

    def place(self, name: str) -> Path:
        folder, _, base = name.rpartition("/")
        base = re.sub(r"[^\w .+-]", "_", base)[-_LONGEST_NAME:].rstrip(" .") or "file"  # what any system can store
        path = self._folders[folder] / base
        return self._new_folder() / base if path.exists() else path


def expand(given: Iterable[InputFile], scratch: Path) -> Iterator[InputFile]:
    """Archives are unpacked into `scratch`. In them and in folders, files of other kinds are passed over."""
    unpacker = _Unpacker(scratch)
    frames_by_folder = defaultdict(list)
    for whole in given:
        for source in _files(whole, unpacker):
            if _ONE_FRAME.search(source.name):
                frames_by_folder[source.path.parent].append(source)
            else:
                yield source
    for folder, (first, *more) in frames_by_folder.items():
        if more:
            yield InputFile(folder, first.name.rpartition("/")[0] or "frames")
        elif not first.name.lower().endswith(".txt"):
            yield first


def _files(whole: InputFile, unpacker: "_Unpacker") -> list[InputFile]:
    if whole.path.is_dir():
        inside = ((path, path.relative_to(whole.path).as_posix()) for path in sorted(whole.path.rglob("*")))
        entries = [
            InputFile(path, f"{whole.name}/{name}") for path, name in inside if path.is_file() and _is_wanted(name)
        ]
        files = [file for entry in entries for file in _files(entry, unpacker)]
    elif not whole.path.is_file():
        raise InputError(f"{whole.name}: no such file")
    elif whole.name.lower().endswith(ARCHIVES):
        files = [InputFile(path, f"{whole.name}/{name}") for path, name in unpacker.unpack(whole)]
        if nested := [file.name for file in files if file.name.lower().endswith(ARCHIVES)]:
            raise InputError(f"{nested[0]} is an archive within an archive; give it by itself")
    else:
        return [whole]
    if not files:
        raise InputError(f"{whole.name} holds no keypoints, video, 3D truth or cameras")
    return files


def _is_wanted(name: str) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) and part != ".." for part in PurePosixPath(name).parts)
    return not hidden and (name.lower().endswith(_DATA + ARCHIVES) or bool(_ONE_FRAME.search(name)))


class _Unpacker:
    """Writes members under names of its own, and holds all of a run's archives to one limit."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._packed_bytes = 0
        self._expanded_bytes = 0
        self._members = 0

    def unpack(self, archive: InputFile) -> list[tuple[Path, str]]:
        """Each wanted member's new place, and its name in the archive."""
        self._packed_bytes += archive.path.stat().st_size
        folder = SafeFolder(self._scratch)
        files = []
        try:
            for name, member in self._wanted(archive.path):
                path = folder.place(name)
                with member, path.open("wb") as copy:
                    shutil.copyfileobj(member, copy)
                files.append((path, name))
        except InputError as error:
            raise InputError(f"{archive.name}: {error}") from None
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{archive.name} cannot be unpacked; is it cut off, or encrypted? ({reason})") from None
        return sorted(files, key=lambda file: file[1])

    def _wanted(self, path: Path) -> Iterator[tuple[str, IO[bytes]]]:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                entries = [(entry.filename.replace("\\", "/"), entry) for entry in zipped.infolist()]
                self._admit(len(entries), sum(entry.file_size for name, entry in entries if _is_wanted(name)))
                yield from ((name, zipped.open(entry)) for name, entry in entries if _is_wanted(name))
        else:
            with tarfile.open(path) as tar:
                for item in tar:
                    self._admit(1, item.size)
                    if item.isfile() and _is_wanted(item.name) and (member := tar.extractfile(item)):
                        yield item.name, member

    def _admit(self, members: int, size: int) -> None:
        self._members += members
        self._expanded_bytes += size
        limit = min(MAX_EXPANDED_BYTES, max(MAX_RATIO * self._packed_bytes, _ANY_RATIO_BELOW_BYTES))
        if self._members > MAX_MEMBERS:
            raise InputError(f"the archive holds more than the limit of {MAX_MEMBERS:,} files; split it")
        if self._expanded_bytes > limit:
            raise InputError(
                f"the archive expands past the limit, which is {MAX_RATIO} times its size "
                f"and at most {MAX_EXPANDED_BYTES // 2**30} GiB; give its files unpacked"
            )
