"""What readers find in files, before the 2D and the 3D are paired."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from posewire.evaluation import h36m
from posewire.evaluation.cameras import Lens, Placement
from posewire_protocol.arrays import Array


class Key(NamedTuple):
    """One take from one camera. Whatever a file does not tell is empty."""

    subject: str
    take: str
    camera: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.subject, self.take, self.camera and f"({self.camera})")))


class Source(NamedTuple):
    """A file, or a folder with a file a frame."""

    path: Path
    name: str  # as its owner knows it, with any folders, separated by "/"

    @property
    def label(self) -> str:
        """For an answer, which may be passed on and so leaves its owner's folders out."""
        return PurePosixPath(self.name).name

    @property
    def key(self) -> Key:
        """What a name such as S9/Videos/Directions 1.54138969.mp4 tells."""
        name = PurePosixPath(self.name)
        nearby = "/" + "/".join(name.parts[-4:])  # as far up as the official files have their subject
        subjects = re.findall(r"(?:(?<=/)s|(?<=[/_ -])S)(\d{1,2})(?=[/_ .-])", nearby)
        stem = re.sub(r"^S\d{1,2}[_ -]", "", name.stem, flags=re.IGNORECASE)
        stem = re.sub(r"[._ -](truth|[23]d)$", "", stem, flags=re.IGNORECASE)
        take, camera = parts.groups() if (parts := re.fullmatch(r"(.+)\.(\d{8})", stem)) else (stem, "")
        return Key(h36m.subject_name(subjects[-1]) if subjects else "", h36m.take_name(take), camera)


@dataclass
class Truth:
    """The 3D of one take. Without a camera in its key, it serves every camera."""

    key: Key
    origin: str
    layout: str | None  # None: Human3.6M's if it has 17 joints, or else that of the 2D
    joints: Array  # (frames, joints, 3) in metres
    space: Literal["world", "camera", "unknown"]


@dataclass
class Footage:
    """The 2D of one take."""

    key: Key
    origin: str  # the file's name
    layout: str
    keypoints: Array  # (frames, points, 2 to 4): pixels, then any confidence, then our detector's depth
    times: Array  # (frames,) in seconds
    size: tuple[int, int]
    focal_px: float | None = None
    may_run_on: bool = False  # a video, and whatever was detected in it, can outlast the motion capture
    truth: Truth | None = None  # where the same file has it


@dataclass
class Film:
    """A video, whose keypoints are detected only if it turns out to be needed."""

    key: Key
    origin: str
    frame_count: int
    detect: Callable[[Callable[[int], None]], Footage]  # tells its argument of each frame done


@dataclass
class CameraTable:
    origin: str
    lenses: dict[str, Lens]  # by camera
    placements: dict[tuple[str, str], Placement] = field(default_factory=dict)  # by subject and camera


class Note(NamedTuple):
    """Something that the answer should say."""

    text: str


Part = Footage | Film | Truth | CameraTable | Note
