"""The file formats that a `Motion` is written in. A new format is one more entry in `FORMATS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from posewire.files.motion import Motion
from posewire_models.whole_files import check_replaceable, first_bytes, replacing
from posewire_protocol import bvh, skeleton
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_from_xyzw


@dataclass(frozen=True)
class MotionFormat:
    name: str
    encode: Callable[[Motion], bytes]
    is_ours: Callable[[Path], bool]  # whether a file's content is what `encode` gives


def bvh_bytes(motion: Motion) -> bytes:
    rotations = matrix_from_xyzw(motion.rotations)
    return bvh.to_text(motion.offsets, motion.root, rotations, motion.frame_time_s, motion.tree).encode()


def _is_our_bvh(path: Path) -> bool:
    """Whether it starts with our hierarchy, spelled as we spell it, whatever its bone lengths."""

    def without_lengths(text: bytes) -> bytes:
        return re.sub(rb"-?\d+\.\d{3}\b|\r", b"", text)

    hierarchy = bvh.hierarchy_text(skeleton.OFFSETS).encode()
    return without_lengths(first_bytes(path, 2 * len(hierarchy))).startswith(without_lengths(hierarchy))


FORMATS = {".bvh": MotionFormat("BVH", bvh_bytes, _is_our_bvh)}  # by suffix
DEFAULT_SUFFIX = ".bvh"  # for the files in a folder, and for a name with no suffix


def format_of(path: Path) -> MotionFormat:
    suffix = path.suffix.lower() or DEFAULT_SUFFIX
    if suffix not in FORMATS:
        raise InputError(f"Posewire does not write {suffix} files; end the name {path} in {' or '.join(FORMATS)}")
    return FORMATS[suffix]


def check_motion_target(path: Path) -> None:
    """Refuse a format that we do not write, and a file that is not an earlier output."""
    motion_format = format_of(path)
    check_replaceable(path, motion_format.is_ours, f"a {motion_format.name} file that Posewire wrote")


def write_motion(path: Path, motion: Motion) -> None:
    """All or nothing, so that a failure leaves an earlier result whole."""
    check_motion_target(path)
    content = format_of(path).encode(motion)
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(content)
        return
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)
