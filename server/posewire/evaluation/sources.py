"""From the files, folders and archives that were given to the files that can be read."""

import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from posewire.evaluation.parts import Source
from posewire_protocol.errors import InputError

MAX_EXPANDED_BYTES, MAX_MEMBERS = 16 * 2**30, 100_000
MAX_RATIO, _ANY_RATIO_BELOW = 100, 64 * 2**20  # keypoints as text shrink about tenfold
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz")
VIDEOS = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg")
_DATA = (".npz", ".npy", ".cdf", ".h5", ".hdf5", ".pkl", ".pickle", ".json", ".csv", ".tsv", ".xml", *VIDEOS)
_ONE_FRAME = re.compile(r"(_keypoints\.json|\d\.txt)$", re.IGNORECASE)  # as OpenPose and YOLO write them


def file_name(name: str) -> str:
    """A stranger's name for a file, cut to what any system can store and without its folders."""
    return re.sub(r"[^\w .+-]", "_", name.replace("\\", "/").rpartition("/")[2])[-60:].rstrip(" .") or "file"


def expand(given: Iterable[Source], scratch: Path) -> Iterator[Source]:
    """Archives are unpacked into `scratch`. In them and in folders, files of other kinds are passed over."""
    unpacker = _Unpacker(scratch)
    for source in given:
        if source.path.is_dir():
            paths = sorted(path for path in source.path.rglob("*") if path.is_file())
            inside = [(path, path.relative_to(source.path).as_posix()) for path in paths]
            yield from _contents(source, [entry for entry in inside if _is_wanted(entry[1])], unpacker)
        elif not source.path.is_file():
            raise InputError(f"{source.name}: no such file")
        elif source.name.lower().endswith(ARCHIVES):
            yield from _contents(source, unpacker.unpack(source), None)
        else:
            yield source


def _contents(whole: Source, files: list[tuple[Path, str]], unpacker: "_Unpacker | None") -> Iterator[Source]:
    if not files:
        raise InputError(f"{whole.name} holds no keypoints, video, 3D truth or cameras")
    frame_folders = set()
    for path, name in files:
        source = Source(path, f"{whole.name}/{name}")
        if _ONE_FRAME.search(name):
            frame_folders.add(Source(path.parent, source.name.rpartition("/")[0]))
        elif not name.lower().endswith(ARCHIVES):
            yield source
        elif unpacker:
            yield from _contents(source, unpacker.unpack(source), None)
        else:
            raise InputError(f"{source.name} is an archive within an archive; give it by itself")
    yield from sorted(frame_folders)


def _is_wanted(name: str) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) and part != ".." for part in PurePosixPath(name).parts)
    return not hidden and (name.lower().endswith(_DATA + ARCHIVES) or bool(_ONE_FRAME.search(name)))


class _Unpacker:
    """Writes members under names of its own, and holds all of a run's archives to one limit."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._packed, self._expanded, self._members = scratch, 0, 0, 0

    def unpack(self, archive: Source) -> list[tuple[Path, str]]:
        """Each wanted member's new place, and its name in the archive."""
        self._packed += archive.path.stat().st_size
        folders: dict[str, Path] = defaultdict(lambda: Path(tempfile.mkdtemp(dir=self._scratch)))
        files = []
        try:
            for name, member in self._wanted(archive.path):
                path = folders[name.rpartition("/")[0]] / file_name(name)
                path = Path(tempfile.mkdtemp(dir=self._scratch)) / path.name if path.exists() else path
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
        self._expanded += size
        limit = min(MAX_EXPANDED_BYTES, max(MAX_RATIO * self._packed, _ANY_RATIO_BELOW))
        if self._members > MAX_MEMBERS:
            raise InputError(f"the archive holds more than the limit of {MAX_MEMBERS:,} files; split it")
        if self._expanded > limit:
            raise InputError(
                f"the archive expands past the limit, which is {MAX_RATIO} times its size "
                f"and at most {MAX_EXPANDED_BYTES // 2**30} GiB; give its files unpacked"
            )
