"""What readers find in files, before the 2D and the 3D are paired."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.cameras import DatasetExtrinsics, Lens
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError


class TakeKey(NamedTuple):
    """One take from one camera. Whatever a file does not tell is empty."""

    subject: str
    take: str
    camera: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.subject, self.take, self.camera and f"({self.camera})")))


class InputFile(NamedTuple):
    """A file, or a folder with a file a frame."""

    path: Path
    name: str  # as its owner knows it, with any folders, separated by "/"

    @property
    def label(self) -> str:
        """For an answer, which may be passed on and so leaves its owner's folders out."""
        return PurePosixPath(self.name).name

    @property
    def key(self) -> TakeKey:
        """What a name such as S9/Videos/Directions 1.54138969.mp4 tells."""
        name = PurePosixPath(self.name)
        nearby = "/" + "/".join(name.parts[-4:])  # as far up as the official files have their subject
        subjects = re.findall(r"(?:(?<=/)s|(?<=[/_ -])S)(\d{1,2})(?=[/_ .-])", nearby)
        stem = re.sub(r"^S\d{1,2}[_ -]", "", name.stem, flags=re.IGNORECASE)
        stem = re.sub(r"[._ -](truth|[23]d)$", "", stem, flags=re.IGNORECASE)
        with_camera = re.fullmatch(r"(.+)\.(\d{8})", stem)
        take, camera = with_camera.groups() if with_camera else (stem, "")
        return TakeKey(h36m.subject_name(subjects[-1]) if subjects else "", h36m.take_name(take), camera)


@dataclass
class Take3D:
    """The 3D of one take. Without a camera in its key, it serves every camera."""

    key: TakeKey
    origin: str
    layout: str | None  # None: Human3.6M's if it has 17 joints, or else that of the 2D
    joints: Array  # (frames, joints, 3) in metres
    space: Literal["world", "camera", "unknown"]

    @property
    def body_length(self) -> float:
        """The usual length of the longest side of a box around the joints."""
        return float(np.median(np.ptp(self.joints, axis=1).max(1)))


@dataclass
class Take2D:
    """The 2D of one take."""

    key: TakeKey
    origin: str  # the file's name
    layout: str
    keypoints: Array  # (frames, points, 2 to 4): pixels, then any confidence, then our detector's depth
    times: Array  # (frames,) in seconds
    size: tuple[int, int]
    focal_px: float | None = None
    may_run_on: bool = False  # a video, and whatever was detected in it, can outlast the motion capture
    truth: Take3D | None = None  # where the same file has it


@dataclass
class TakeVideo:
    """A video, whose keypoints are detected only if it turns out to be needed."""

    key: TakeKey
    origin: str
    frame_count: int
    detect: Callable[[Callable[[int], None]], Take2D]  # tells its argument of each frame; may raise DamagedTake


@dataclass
class CameraTable:
    origin: str
    lenses: dict[str, Lens]  # by camera
    extrinsics: dict[tuple[str, str], DatasetExtrinsics] = field(default_factory=dict)  # by subject and camera

    def extrinsics_of(self, subject: str, camera: str) -> list[DatasetExtrinsics]:
        """The camera's for that subject, or for each if the subject is not known."""
        return [
            pose
            for (its_subject, its_camera), pose in self.extrinsics.items()
            if its_camera == camera and subject in ("", its_subject)
        ]


class Note(NamedTuple):
    """Something that the answer should say."""

    text: str


class DamagedTake(InputError):
    """A file of one take cannot be read. Data sets have such files, so the other takes are still scored."""

    def __init__(self, source: InputFile, cause: str) -> None:
        self.note = Note(f"{source.key} was skipped, because of {source.label}: {cause.rstrip('.')}.")
        super().__init__(self.note.text)


Part = Take2D | TakeVideo | Take3D | CameraTable | Note
