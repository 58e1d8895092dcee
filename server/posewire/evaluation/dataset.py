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
from posewire.evaluation.pairing import PairedTake
from posewire.evaluation.parts import (
    CameraTable,
    DamagedTake,
    InputFile,
    Note,
    Part,
    Take2D,
    Take3D,
    TakeKey,
    TakeVideo,
)
from posewire.evaluation.readers.common import check_count
from posewire.evaluation.readers.dispatch import read_all
from posewire.evaluation.result import Stage
from posewire.evaluation.sources import expand
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

OnProgress = Callable[[Stage, int, int], None]  # how many of a stage's files or frames are done, and of how many


@dataclass(frozen=True)
class EvaluationTake:
    """One performance through one camera, ready to be scored."""

    key: TakeKey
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
        """In a data set, "Walking 1" is a take of "Walking". Any other take is an action of its own."""
        return self.name.partition(" ")[0] if self.subject or self.key.camera else self.name

    @property
    def focal_px(self) -> float:
        return float(self.lens.focal.mean())


class Dataset(NamedTuple):
    takes: list[EvaluationTake]
    notes: list[str]


def on_disk(paths: Sequence[Path]) -> list[InputFile]:
    """Sources named by their whole paths, whose folders may tell the subject."""
    return [InputFile(path, path.absolute().as_posix()) for path in paths]


def load(
    paths: Sequence[Path], subjects: Sequence[str] | None = None, on_note: Callable[[str], None] = lambda _: None
) -> list[EvaluationTake]:
    """The takes in these files, folders and archives, of those of `subjects` that are present. None means all.

    `on_note` is told of what was skipped or assumed.
    """
    takes, notes = read(on_disk(paths), Options(subjects=",".join(subjects or ["all"])))
    for note in notes:
        on_note(note)
    return takes


def read(
    sources: Sequence[InputFile],
    options: Options,
    progress: OnProgress = lambda *_: None,
    detector_dir: Path | None = None,
) -> Dataset:
    with tempfile.TemporaryDirectory(prefix="posewire-") as scratch:
        files = list(expand(sources, Path(scratch)))
        parts: list[Part] = []
        progress("reading", 0, len(files))
        for done, in_file in enumerate(read_all(files, options, detector_dir), 1):
            parts += in_file
            progress("reading", done, len(files))
        notes = [part.text for part in parts if isinstance(part, Note)]
        tables = [part for part in parts if isinstance(part, CameraTable)]
        paired = _of_subjects(_paired(parts, notes), options.subjects, notes)
        parts.clear()  # the other subjects are most of the memory
        pairs = _with_keypoints(paired, progress, notes)
    cameras = viewpoints.find(pairs, tables, options.focal_px)
    takes = [_take(view, truth, viewpoint) for (view, truth), viewpoint in zip(pairs, cameras, strict=True)]
    if len(layouts := sorted({take.truth_layout for take in takes})) > 1:
        raise InputError(f"the truth is in several layouts ({', '.join(layouts)}); evaluate each by itself")
    return Dataset(takes, list(dict.fromkeys(notes)))


def _paired(parts: list[Part], notes: list[str]) -> list[PairedTake]:
    views = [part for part in parts if isinstance(part, Take2D | TakeVideo)]
    truths = [part for part in parts if isinstance(part, Take3D)]
    try:
        return pairing.pair(views, truths, notes)
    except InputError as error:
        raise _with_notes(str(error), notes) from None


def _with_notes(cause: str, notes: list[str]) -> InputError:
    """The notes tell what was passed over, which may be why something is lacking."""
    return InputError(" ".join([f"{cause}.", *dict.fromkeys(notes)]).removesuffix("."))


def _of_subjects(takes: list[PairedTake], subjects: str | None, notes: list[str]) -> list[PairedTake]:
    """Those that are to be scored, in order."""
    present = {take.key.subject for take in takes}
    asked = re.findall(r"[^\s,;]+", subjects or "")
    wants_all = [name.lower() for name in asked] == ["all"]
    if not wants_all and (asked or present & set(h36m.TEST_SUBJECTS)):
        takes = pairing.select(takes, asked or h36m.TEST_SUBJECTS)
    if others := sorted(name or "unnamed" for name in present - {take.key.subject for take in takes}):
        notes.append(f"Subjects that were not scored: {', '.join(others)}. Set subjects to all to include them.")
    check_count(sum(len(take.truth.joints) for take in takes), len(takes))
    return sorted(takes, key=lambda take: (len(take.key.subject), take.key))  # S9 comes before S11


def _with_keypoints(takes: list[PairedTake], progress: OnProgress, notes: list[str]) -> list[tuple[Take2D, Take3D]]:
    """Detect the videos' keypoints, and check each pair. It empties `takes` as it goes, to free their memory."""
    video_frames = sum(take.view.frame_count for take in takes if isinstance(take.view, TakeVideo))
    detected_frames = 0

    def advance(frames: int) -> None:
        nonlocal detected_frames
        detected_frames += frames
        progress("detecting", detected_frames, max(detected_frames, video_frames))

    pairs = []
    cut_frames = 0
    while takes:
        key, view, truth = takes.pop(0)
        if isinstance(view, TakeVideo):
            try:
                view = view.detect(advance)
            except DamagedTake as damage:
                notes.append(damage.note.text)
                continue
        pairs.append(pairing.checked(key, view, truth))
        cut_frames += len(view.keypoints) - len(truth.joints)
    if not pairs:
        raise _with_notes("no take is left to score", notes)
    if cut_frames:
        notes.append(f"The 2D ran on past the end of the 3D, and was cut by {cut_frames:,} frames in all.")
    return pairs


def _take(view: Take2D, truth: Take3D, viewpoint: viewpoints.Viewpoint) -> EvaluationTake:
    assert truth.layout
    scored_rows = skeletons.rows_of(skeletons.scored(truth.layout), truth.layout)
    return EvaluationTake(
        key=view.key,
        layout=view.layout,
        keypoints=view.keypoints,
        truth_layout=truth.layout,
        truth=viewpoint.camera.extrinsics.to_camera(truth.joints[:, scored_rows]).astype(np.float32),
        times=view.times,
        size=view.size,
        lens=viewpoint.camera.lens,
        camera_origin=viewpoint.origin,
    )
