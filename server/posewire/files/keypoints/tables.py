"""Tables of keypoints: a row for each person with columns for each point, or a row for each point."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from posewire.files.keypoints import names
from posewire.files.keypoints.cells import HEADER_WITHIN, Line, lines_in, numbers
from posewire.files.keypoints.detections import Detections, Frame, can_fold, check_length, fold, gather
from posewire.files.keypoints.moments import frame_number, time_stamp
from posewire.files.keypoints.names import first
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_CHANNELS = ("x", "y", "z", *names.CONFIDENCE)


class _Row(NamedTuple):
    line: int
    points: Array
    frame: int | None
    time: float | None
    person: str
    point: str


def read_table(text: str) -> Detections:
    """From CSV. Lines above the header are passed over."""
    lines = lines_in(text)
    top = list(islice(lines, HEADER_WITHIN))
    for index, (_, cells) in enumerate(top):
        header = _joined(top[index - 1][1], cells) if index and cells.count("x") > 1 else cells
        if _point_columns(header):
            return _read(header, (line for line in chain(top[index + 1 :], lines) if line[1] != cells), {})
    return _read_unnamed(top, lines)


def read_records(records: list[dict[str, Any]], facts: dict[str, Any]) -> Detections:
    """From rows that each name their own columns."""
    header = [*max(records, key=len)]
    if not _point_columns(header):
        raise InputError(f"not a keypoint clip: its fields are {', '.join(header[:8])[:200]}")
    return _read(header, ((n, [str(row.get(key)) for key in header]) for n, row in enumerate(records, 1)), facts)


def _joined(above: list[str], channels: list[str]) -> list[str]:
    """One header from two lines, as DeepLabCut and pandas write it: points' names above x, y and confidence."""
    header, point = [], ""
    for name, channel in zip(chain(above, [""] * len(channels)), channels, strict=False):
        point = name or point
        header.append(f"{point} {channel}" if channel.lower() in _CHANNELS else channel or name)
    return header


def _point_columns(header: list[str]) -> dict[str, dict[str, int]]:
    """Each point's column for each channel. The label is empty where every row is one point."""
    points: dict[str, dict[str, int]] = defaultdict(dict)
    for column, title in enumerate(header):
        words = names.telling_words(title)
        for at in (-1, 0) if words else ():
            label = " ".join(words[:-1] if at else words[1:])
            if words[at] in _CHANNELS and (not label or names.point_meant(label) is not None):
                points[label].setdefault(words[at], column)
                break
    whole = {label: columns for label, columns in points.items() if {"x", "y"} <= columns.keys()}
    return {label: columns for label, columns in whole.items() if label} or whole


def _read(header: list[str], lines: Iterable[Line], facts: dict[str, Any]) -> Detections:
    points = _point_columns(header)
    others = names.plain({title: column for column, title in enumerate(header)})
    one, nowhere = len(header), len(header) + 1  # two cells that are added to every row
    kinds = (first(others, kind) for kind in (names.FRAME, names.TIME, names.PERSON, names.POINT))
    frame, time, person, point = (nowhere if column is None else column for column in kinds)
    axes = "xyz" if any("z" in own for own in points.values()) else "xy"
    wanted = []
    for own in points.values():
        confidence = first(own, names.CONFIDENCE)
        wanted += [*(own.get(axis, nowhere) for axis in axes), one if confidence is None else confidence]
    about, stated = names.facts_in(others), defaultdict[str, set[str]](set)

    def rows() -> Iterator[_Row]:
        for line, given in lines:
            if any(given[len(header) :]):
                raise InputError(f"line {line} has {len(given)} columns, but the header has {len(header)}")
            if given or (frame == time == nowhere and "" not in points):
                cells = [*given[: len(header)], *[""] * (len(header) - len(given)), "1", ""]
                for fact, column in about.items():
                    stated[fact].add(cells[column])
                values = numbers([cells[column] for column in wanted], line).reshape(len(points), -1)
                when = frame_number(cells[frame]), time_stamp(cells[time])
                yield _Row(line, values, *when, cells[person], cells[point])

    frames = _from_points(rows()) if "" in points else _from_people(rows())
    # A width that changes from row to row is a box's, not the picture's.
    steady = {fact: max(own).replace(",", ".") for fact, own in stated.items() if len(own - {""}) == 1}
    return gather(frames, list(points), **steady | facts)


def _from_people(rows: Iterable[_Row]) -> list[Frame]:
    frames: list[Frame] = []
    passed: set[int | None] = set()
    for row in rows:
        if row.frame is not None and row.frame in passed and row.frame != frames[-1].number and not row.person:
            raise InputError(f"line {row.line} goes back to frame {row.frame}; give each video a file of its own")
        passed.add(row.frame)
        frames.append(Frame([] if np.isnan(row.points[:, :2]).all() else [row.points], row.frame, row.time))
        check_length(len(frames))
    return frames


def _from_points(rows: Iterable[_Row]) -> list[Frame]:
    """A point that comes again in a frame is another person's. Points with no name are counted."""
    people: dict[Any, dict[str, Array]] = defaultdict(dict)
    moments: dict[Any, tuple[int | None, float | None]] = {}
    repeats: Counter[Any] = Counter()
    for row in rows:
        who = row.time if row.frame is None else row.frame, row.person
        before, repeats[who, row.point] = repeats[who, row.point], repeats[who, row.point] + 1
        key, label = ((who, before), row.point) if row.point else ((who, 0), str(before))
        if row.time is not None or key not in moments:
            moments[key] = row.frame, row.time
        if not np.isnan(row.points[0, :2]).all():
            people[key][label] = row.points[0]
    return [Frame([people[key]] if key in people else [], *when) for key, when in moments.items()]


def _read_unnamed(top: list[Line], rest: Iterator[Line]) -> Detections:
    """Rows of numbers alone, perhaps after a frame number, and perhaps under pandas's header of 0, 1, 2 and so on."""
    width = max((len(cells) for _, cells in top), default=0)
    numeric = (
        at for at, (_, cells) in enumerate(top) if cells and len(cells) == width and re.match(r"[-\d.]", cells[-1])
    )
    if (start := next(numeric, None)) is None or not (can_fold(width) or can_fold(width - 1)):
        raise InputError(
            "no keypoint columns were found; name them like nose_x and nose_y, or x0 and y0, "
            "or give each point a row with frame, landmark, x and y"
        )
    start += top[start][1][-3:] in ([str(width - back - i) for i in (3, 2, 1)] for back in (0, 1))
    rows = []
    for line, cells in chain(top[start:], rest):
        if cells and len(cells) != width:
            raise InputError(f"line {line} has {len(cells)} columns, but the lines before have {width}")
        rows.append(numbers(cells or ["nan"] * width, line))
        check_length(len(rows))
    table = np.reshape(rows, (-1, width))
    led = table[np.isfinite(table[:, 0])]
    counts = None not in map(frame_number, led[:, 0].tolist()) and (led[1:, 0] >= led[:-1, 0]).all()
    if not can_fold(width - 1) or (can_fold(width) and not counts):
        return gather([Frame([person]) for person in fold(table)])
    moments = ((frame_number(lead), None) if counts else (None, time_stamp(lead)) for lead in led[:, 0].tolist())
    return gather([Frame([person], *when) for person, when in zip(fold(led[:, 1:]), moments, strict=True)])
