"""What every format is read into: the people in each frame, and whatever the file says about the video."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posewire.files.keypoints.stamps import TimeStamp
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

MAX_FRAMES = 1_000_000  # nine hours at 30 frames a second
MAX_POINTS = 600  # MediaPipe Holistic has 553
MAX_COLUMNS = 5  # of one point: MediaPipe's x, y, z, visibility and presence
MAX_COORDINATE = 1e9  # anything larger stands for infinity
POINT_COUNTS = sorted({len(names) for names in LAYOUTS.values()})
BLAZEPOSE = "blazepose33"
IS_3D = "these keypoints are 3D; tracking needs the 2D ones, as seen in the picture"

# One person's points, as rows or by each point's name or number. A row is x and y, then either confidence, or depth
# and confidence. Files without column names leave it open whether a third number is a confidence or a depth.
PersonPoints = Array | dict[str, Array]

# The columns of each point, by the length of a person's flat list of numbers. No two layouts give the same length.
COLUMNS_BY_LENGTH = {
    **{count * columns: columns for count in POINT_COUNTS for columns in (2, 3)},
    **{len(LAYOUTS[BLAZEPOSE]) * columns: columns for columns in (4, 5)},
}


@dataclass(frozen=True)
class Entry:
    """One item of a file's list: a frame, or some of the people in one."""

    people: list[PersonPoints]
    frame_number: int | None = None
    stamp: TimeStamp | None = None


@dataclass(frozen=True)
class TimeColumn:
    values: Array  # (entries,) NaN where a stamp is left out
    unit_s: float | None  # None where the file does not say


@dataclass(frozen=True)
class Detections:
    rows: Array  # (detections, points, 2 to 5)
    entry: Array  # (detections,) index into `frame_numbers` and `stamps`
    frame_numbers: Array  # (entries,) they may repeat, skip and come in any order
    stamps: TimeColumn | None = None
    labels: Sequence[str] | None = None  # the points' names or numbers
    metadata: dict[str, Any] = field(default_factory=dict)  # any of `ClipMetadata`'s fields, unchecked
    notes: tuple[str, ...] = ()  # what the reader passed over, for the user to see


def gather(
    entries: Sequence[Entry], labels: Sequence[str] | None = None, metadata: dict[str, Any] | None = None
) -> Detections:
    """Stack the entries' people."""
    check_length(len(entries))
    people = [person for entry in entries for person in entry.people]
    if not people:
        raise InputError("nobody was found: the file lists no keypoints")
    entry_of_person = np.repeat(np.arange(len(entries)), [len(entry.people) for entry in entries])
    stamps = _time_column(entries)
    frame_numbers = _frame_numbers(entries, stamps)

    named = [person for person in people if isinstance(person, dict)]
    if len(named) == len(people):
        rows, labels = _stack_named(named)
    else:
        _check_alike(people, frame_numbers[entry_of_person])
        rows = np.array(people)
    return Detections(rows, entry_of_person, frame_numbers, stamps, labels, metadata or {})


def _time_column(entries: Sequence[Entry]) -> TimeColumn | None:
    units_s = {entry.stamp.unit_s for entry in entries if entry.stamp}
    if len(units_s) > 1:
        raise InputError("the time stamps are not all written in one way")
    values = np.array([entry.stamp.value if entry.stamp else np.nan for entry in entries])
    return TimeColumn(values, units_s.pop()) if units_s else None


def _frame_numbers(entries: Sequence[Entry], stamps: TimeColumn | None) -> Array:
    """Entries with no numbers are counted by their time stamps, or else in the order given."""
    numbers = [entry.frame_number for entry in entries]
    if None not in numbers:
        return np.array(numbers)
    if any(number is not None for number in numbers):
        raise InputError(f"entry {numbers.index(None) + 1} has no frame number")
    if stamps is None or np.isnan(stamps.values).any():
        return np.arange(len(entries))
    # Entries with one stamp are people in one frame, unless the clock is too coarse to tell frames apart.
    distinct, ranks = np.unique(stamps.values, return_inverse=True)
    ticks_each_second = (distinct % 1 == 0).all() and (np.diff(distinct) <= 1).all()
    return np.arange(len(entries)) if ticks_each_second else ranks


def _check_alike(people: list[PersonPoints], frame_numbers: Array) -> None:
    shapes = [person.shape if isinstance(person, np.ndarray) else "named points" for person in people]
    for shape, number in zip(shapes, frame_numbers, strict=True):
        if shape != shapes[0]:
            raise InputError(f"frame {number} has keypoints of shape {shape}, but the first has {shapes[0]}")


def _stack_named(people: list[dict[str, Array]]) -> tuple[Array, list[str]]:
    """Rows (people, labels, columns), NaN where a person lacks a point, and every label that anybody has."""
    labels = list(dict.fromkeys(label for person in people for label in person))
    widths = {len(row) for person in people for row in person.values()}
    if len(labels) > MAX_POINTS or len(widths) != 1:
        raise InputError(f"a person must have up to {MAX_POINTS} named points, all with the same fields")
    index_of = {label: index for index, label in enumerate(labels)}
    rows = np.full((len(people), len(labels), widths.pop()), np.nan)
    for person_rows, person in zip(rows, people, strict=True):
        person_rows[[index_of[label] for label in person]] = list(person.values())
    return rows, labels


def check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"a keypoint file may hold at most {MAX_FRAMES:,} frames, not {frames:,}; split it")


def numbers_in(values: Any, what: str = "keypoints") -> Array:
    """Nested lists as an array. Null becomes NaN."""
    try:
        return np.array(values, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be equal rows of numbers") from None


def unflatten(flat: Array) -> Array:
    """(*, numbers) to (*, points, columns)."""
    length = flat.shape[-1]
    if length not in COLUMNS_BY_LENGTH:
        raise InputError(
            f"{length} numbers a person fit no layout: those have {', '.join(map(str, POINT_COUNTS))} points, "
            "each of x, y and perhaps confidence"
        )
    columns = COLUMNS_BY_LENGTH[length]
    return flat.reshape(*flat.shape[:-1], length // columns, columns)
