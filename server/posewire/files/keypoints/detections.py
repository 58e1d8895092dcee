"""What every format is read into: the people in each frame, and whatever the file says about the picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

MAX_FRAMES = 1_000_000  # nine hours at 30 frames a second
MAX_POINTS = 600  # MediaPipe Holistic has 553
POINT_COUNTS = sorted({len(names) for names in LAYOUTS.values()})
BLAZEPOSE = "blazepose33"
IS_3D = "these keypoints are 3D; tracking needs the 2D ones, as seen in the picture"

# One person's points, as rows or by each point's name or number. A row is x and y, then either confidence, or depth
# and confidence. Files without column names leave it open whether a third number is a confidence or a depth.
Person = Array | dict[str, Array]

# How a flat list of numbers folds into rows. No two layouts give the same length.
_FOLDS = {count * columns: columns for count in POINT_COUNTS for columns in (2, 3)} | {33 * 4: 4, 33 * 5: 5}


@dataclass(frozen=True)
class Frame:
    people: list[Person]
    number: int | None = None
    time: float | None = None  # in any unit


@dataclass(frozen=True)
class Detections:
    rows: Array  # (detections, points, 2 to 5)
    entry: Array  # (detections,) index into `numbers` and `times`
    numbers: Array  # (entries,) frame numbers; they may repeat, skip and come in any order
    times: Array | None = None  # (entries,) in any unit; NaN where one is left out
    labels: Sequence[str] | None = None  # the points' names or numbers
    facts: dict[str, Any] = field(default_factory=dict)  # any of layout, width, height, fps and focal_px, unchecked


def gather(frames: Sequence[Frame], labels: Sequence[str] | None = None, **facts: Any) -> Detections:
    """Stack frames. Those with no numbers are counted by their times, or else in the order given."""
    check_length(len(frames))
    people = [person for frame in frames for person in frame.people]
    entry = np.repeat(np.arange(len(frames)), [len(frame.people) for frame in frames])
    if not people:
        raise InputError("nobody was found: the file lists no keypoints")
    stamps = np.array([frame.time for frame in frames], float)
    times = None if np.isnan(stamps).all() else stamps
    if all(frame.number is not None for frame in frames):
        numbers = np.array([frame.number for frame in frames])
    elif any(frame.number is not None for frame in frames):
        raise InputError(f"entry {[frame.number for frame in frames].index(None) + 1} has no frame number")
    else:
        numbers = np.arange(len(frames)) if np.isnan(stamps).any() else _ranks(stamps)
    named = [person for person in people if isinstance(person, dict)]
    if len(named) == len(people):
        rows, labels = _stack_named(named)
        return Detections(rows, entry, numbers, times, labels, facts)
    shapes = [person.shape if isinstance(person, np.ndarray) else "named points" for person in people]
    for shape, at in zip(shapes, entry, strict=True):
        if shape != shapes[0]:
            raise InputError(f"frame {numbers[at]} has keypoints of shape {shape}, but the first has {shapes[0]}")
    return Detections(np.array(people), entry, numbers, times, labels, facts)


def _ranks(times: Array) -> Array:
    """Entries with one time are people in one frame, unless the clock is too coarse to tell frames apart."""
    moments, ranks = np.unique(times, return_inverse=True)
    whole_seconds = (moments % 1 == 0).all() and (np.diff(moments) <= 1).all()
    return np.arange(len(times)) if whole_seconds else ranks


def _stack_named(people: list[dict[str, Array]]) -> tuple[Array, list[str]]:
    labels = {label: index for index, label in enumerate(dict.fromkeys(label for one in people for label in one))}
    widths = {len(row) for person in people for row in person.values()}
    if len(labels) > MAX_POINTS or len(widths) != 1:
        raise InputError(f"a person must have up to {MAX_POINTS} named points, all with the same fields")
    rows = np.full((len(people), len(labels), widths.pop()), np.nan)
    for own, person in zip(rows, people, strict=True):
        own[[labels[label] for label in person]] = list(person.values())
    return rows, list(labels)


def check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"a keypoint file may hold at most {MAX_FRAMES:,} frames, not {frames:,}; split it")


def numbers_in(values: Any, what: str = "keypoints") -> Array:
    """Nested lists as an array. Null becomes NaN."""
    try:
        return np.array(values, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be equal rows of numbers") from None


def can_fold(length: int) -> bool:
    return length in _FOLDS


def fold(flat: Array) -> Array:
    """(*, numbers) to (*, points, columns)."""
    length = flat.shape[-1]
    if not can_fold(length):
        raise InputError(
            f"{length} numbers a person fit no layout: those have {', '.join(map(str, POINT_COUNTS))} points, "
            "each of x, y and perhaps confidence"
        )
    return flat.reshape(*flat.shape[:-1], length // _FOLDS[length], _FOLDS[length])
