"""Tables of keypoints: a row for each person with columns for each point, or a row for each point."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any

import numpy as np

from posewire.files.keypoints import names
from posewire.files.keypoints.detections import Detections, Frame, can_fold, fold, frame_number, gather
from posewire.files.keypoints.names import first
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

Line = tuple[int, list[str]]  # its number in the file, and its cells

_CHANNELS = ("x", "y", "z", *names.CONFIDENCE)
_MISSING = {"", "na", "n/a", "#n/a", "none", "null", "-"}
_HEADER_WITHIN = 30  # lines
_LONGEST_ROW = 10_000


def read_table(text: str) -> Detections:
    """From CSV with any usual separator. Lines above the header are passed over."""
    lines = _lines(text)
    top = list(islice(lines, _HEADER_WITHIN))
    for index, (_, cells) in enumerate(top):
        header = _joined(top[index - 1][1], cells) if index and cells.count("x") > 1 else cells
        if _point_columns(header):
            return _read(header, (line for line in chain(top[index + 1 :], lines) if line[1] != cells), {})
    return _read_unnamed(top, lines)


def read_records(records: list[dict[str, Any]], facts: dict[str, Any]) -> Detections:
    """From rows that each name their own columns."""
    header = list(max(records, key=len))
    if not _point_columns(header):
        raise InputError(f"no keypoints were found among the fields {', '.join(header[:8])[:200]}")
    return _read(header, ((n, [str(row.get(key)) for key in header]) for n, row in enumerate(records, 1)), facts)


def _lines(text: str) -> Iterator[Line]:
    sample = text[:200_000].splitlines()[:_HEADER_WITHIN]
    # Commas come last, since they are also decimal marks.
    common = (mark for mark in "\t;|," if 2 * sum(line.count(mark) >= 2 for line in sample) >= sum(map(bool, sample)))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=next(common, " "), skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if len(cells) > _LONGEST_ROW:
                raise InputError(f"line {reader.line_num} has more than {_LONGEST_ROW} columns")
            if any(cells) and not (cells[0].startswith("#") and len(cells) < 4):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from None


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
    frame, time, person, point = (first(others, kind) for kind in (names.FRAME, names.TIME, names.PERSON, names.POINT))
    one, nowhere = len(header), len(header) + 1  # two cells that are added to every row
    depth = ("z",) if any("z" in own for own in points.values()) else ()
    wanted = [
        [*(own.get(axis, nowhere) for axis in ("x", "y", *depth)), one if sure is None else sure]
        for own, sure in ((own, first(own, names.CONFIDENCE)) for own in points.values())
    ]
    entries: dict[tuple[Any, ...], Frame] = {}
    repeats: Counter[tuple[Any, ...]] = Counter()
    for number, given in lines:
        if any(given[len(header) :]):
            raise InputError(f"line {number} has {len(given)} columns, but the header has {len(header)}")
        cells = [*given[: len(header)], *[""] * (len(header) - len(given)), "1", ""]
        rows = _numbers([cells[column] for own in wanted for column in own], number).reshape(len(points), -1)
        facts = facts or {fact: cells[at] for fact, at in names.facts_in(others).items() if cells[at]}
        when = None if frame is None else frame_number(cells[frame]), None if time is None else _time(cells[time])
        if "" not in points:
            entries[(number,)] = Frame([rows], *when)
            continue
        who = (*when, None if person is None else cells[person])
        label = cells[nowhere if point is None else point]
        repeats[*who, label] += 1
        key, label = ((*who, repeats[*who, label]), label) if label else ((*who, 1), str(repeats[*who, label] - 1))
        entry = entries.setdefault(key, Frame([], *when))
        if not np.isnan(rows[0, :2]).all():
            entry.people[:] = entry.people or [{}]
            entry.people[0][label] = rows[0]
    return gather(list(entries.values()), list(points), **facts)


def _read_unnamed(top: list[Line], rest: Iterator[Line]) -> Detections:
    """Rows of numbers alone, perhaps after a frame number, and perhaps under pandas's header of 0, 1, 2 and so on."""
    width = max((len(cells) for _, cells in top), default=0)
    start = next(
        (i for i, (_, cells) in enumerate(top) if len(cells) == width and re.match(r"[-\d.]", cells[-1])), None
    )
    if start is None or not (can_fold(width) or can_fold(width - 1)):
        raise InputError(
            "no keypoint columns were found; name them like nose_x and nose_y, or x0 and y0, "
            "or give each point a row with frame, landmark, x and y"
        )
    start += top[start][1][-3:] in ([str(width - back - i) for i in (3, 2, 1)] for back in (0, 1))
    table = []
    for number, cells in chain(top[start:], rest):
        if len(cells) != width:
            raise InputError(f"line {number} has {len(cells)} columns, but the lines before have {width}")
        table.append(_numbers(cells, number))
    rows = np.reshape(table, (-1, width))
    numbers = [frame_number(float(number)) for number in rows[:, 0]]
    counts = None not in numbers and (np.diff(rows[:, 0]) >= 0).all()
    if can_fold(width - 1) and (counts or not can_fold(width)):
        people = fold(rows[:, 1:])
        stamps = [(number, None) if counts else (None, t) for number, t in zip(numbers, rows[:, 0], strict=True)]
        return gather([Frame([one], *when) for one, when in zip(people, stamps, strict=True)])
    return gather([Frame([one]) for one in fold(rows)])


def _numbers(cells: list[str], line: int) -> Array:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([_number(cell, line) for cell in cells])


def _number(cell: str, line: int) -> float:
    try:
        return np.nan if cell.lower() in _MISSING else float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"line {line}: {cell[:40]!r} is not a number") from None


def _time(cell: str) -> float | None:
    """A number, a date and time, or a time of day."""
    try:
        time = float(cell.replace(",", "."))
    except ValueError:
        try:
            moment = datetime.fromisoformat(
                cell if "-" in cell else f"2000-01-01 {cell.zfill(cell.find(':') % 2 + len(cell))}"
            )
        except ValueError:
            return None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return time if abs(time) < 1e20 else None
