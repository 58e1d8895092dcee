"""From files to takes: 2D keypoints beside their 3D truth in the camera's frame."""

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posewire.evaluation import h36m, pairing, skeletons, viewpoints
from posewire.evaluation.cameras import Lens
from posewire.evaluation.options import Options
from posewire.evaluation.parts import CameraTable, Film, Footage, Key, Note, Part, Source, Truth
from posewire.evaluation.readers.common import check_count
from posewire.evaluation.readers.dispatch import naming, read_all
from posewire.evaluation.result import Stage
from posewire.evaluation.sources import expand
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

Progress = Callable[[Stage, int, int], None]  # how many of a stage's files or frames are done, and of how many


@dataclass(frozen=True)
class Take:
    """One performance through one camera."""

    key: Key
    layout: str
    keypoints: Array  # (frames, points, 3): pixels and confidence. From a video, the detector's depth follows.
    truth_layout: str
    truth: Array  # (frames, joints, 3) in metres; x right, y down, z ahead. The joints are `skeletons.scored`.
    times: Array  # (frames,) in seconds
    size: tuple[int, int]
    lens: Lens
    camera_origin: str

    @property
    def subject(self) -> str:
        return self.key.subject

    @property
    def name(self) -> str:
        return self.key.take

    @property
    def action(self) -> str:
        return self.name.partition(" ")[0] if self.subject or self.key.camera else self.name

    @property
    def fps(self) -> float:
        return float(1 / np.median(np.diff(self.times))) if len(self.times) > 1 else h36m.FPS

    @property
    def focal_px(self) -> float:
        return float(self.lens.focal.mean())


class Dataset(NamedTuple):
    takes: list[Take]
    notes: list[str]


def on_disk(paths: Sequence[Path]) -> list[Source]:
    """Sources named by their whole paths, whose folders may tell the subject."""
    return [Source(path, path.absolute().as_posix()) for path in paths]


def load(paths: Sequence[Path], subjects: Sequence[str] | None = None) -> list[Take]:
    """The takes in these files, folders and archives, of those of `subjects` that are present. None means all."""
    return read(on_disk(paths), Options(subjects=",".join(subjects or ["all"]))).takes


def read(
    sources: Sequence[Source], options: Options, progress: Progress = lambda *_: None, detector_dir: Path | None = None
) -> Dataset:
    with tempfile.TemporaryDirectory(prefix="posewire-") as scratch:
        files = list(expand(sources, Path(scratch)))
        parts: list[Part] = []
        progress("reading", 0, len(files))
        for done, found in enumerate(read_all(files, options, detector_dir), 1):
            parts += found
            progress("reading", done, len(files))
        notes = [part.text for part in parts if isinstance(part, Note)]
        tables = [part for part in parts if isinstance(part, CameraTable)]
        matches = _matches(parts, options, notes)
        parts.clear()  # the other subjects are most of the memory
        pairs = _with_keypoints(matches, progress, notes)
    takes = [
        _take(seen, truth, viewpoint)
        for (seen, truth), viewpoint in zip(pairs, viewpoints.find(pairs, tables, options.focal_px), strict=True)
    ]
    if len(layouts := sorted({take.truth_layout for take in takes})) > 1:
        raise InputError(f"the truth is in several layouts ({', '.join(layouts)}); evaluate each by itself")
    return Dataset(takes, list(dict.fromkeys(notes)))


def _matches(parts: list[Part], options: Options, notes: list[str]) -> list[pairing.Match]:
    views, truths = [p for p in parts if isinstance(p, Footage | Film)], [p for p in parts if isinstance(p, Truth)]
    try:
        matches = pairing.match(views, truths, notes)
    except InputError as error:
        raise InputError(" ".join([f"{error}.", *dict.fromkeys(notes)]).removesuffix(".")) from None
    present = {found.key.subject for found in matches}
    asked = re.findall(r"[^\s,;]+", options.subjects or "")
    if [name.lower() for name in asked] != ["all"] and (asked or present & set(h36m.TEST_SUBJECTS)):
        matches = pairing.select(matches, asked or h36m.TEST_SUBJECTS)
    if others := sorted(name or "unnamed" for name in present - {found.key.subject for found in matches}):
        notes.append(f"Subjects that were not scored: {', '.join(others)}. Set subjects to all to include them.")
    check_count(sum(len(found.truth.joints) for found in matches), len(matches))
    return sorted(matches, key=lambda found: (len(found.key.subject), found.key))


def _with_keypoints(matches: list[pairing.Match], progress: Progress, notes: list[str]) -> list[tuple[Footage, Truth]]:
    done, total = 0, sum(found.seen.frame_count for found in matches if isinstance(found.seen, Film))

    def advance(frames: int) -> None:
        nonlocal done
        done += frames
        progress("detecting", done, max(done, total))

    pairs, cut = [], 0
    while matches:
        key, seen, truth = matches.pop(0)
        if isinstance(seen, Film):
            with naming(Source(Path(seen.origin), seen.origin)):
                seen = seen.detect(advance)
        pairs.append(pairing.checked(key, seen, truth))
        cut += len(seen.keypoints) - len(truth.joints)
    if cut:
        notes.append(f"The 2D ran on past the end of the 3D, and was cut by {cut:,} frames in all.")
    return pairs


def _take(seen: Footage, truth: Truth, viewpoint: viewpoints.Viewpoint) -> Take:
    assert truth.layout
    (lens, placement), rows = viewpoint.camera, skeletons.rows_of(skeletons.scored(truth.layout), truth.layout)
    joints = placement.view(truth.joints[:, rows]).astype(np.float32)
    return Take(
        seen.key, seen.layout, seen.keypoints, truth.layout, joints, seen.times, seen.size, lens, viewpoint.origin
    )
