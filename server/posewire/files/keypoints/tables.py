"""Tables of keypoints: a row for each person with columns for each point, or a row for each point."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from posewire.files.keypoints import headers, names
from posewire.files.keypoints.cells import HEADER_WITHIN_LINES, TableLine, lines_in, number_in, numbers
from posewire.files.keypoints.detections import COLUMNS_BY_LENGTH, Detections, Entry, check_length, gather, unflatten
from posewire.files.keypoints.headers import TableHeader
from posewire.files.keypoints.stamps import TimeStamp, frame_number, time_stamp
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_POINTS_NAMED_IN_A_NOTE = 3


class _Row(NamedTuple):
    line_number: int
    points: Array  # (the header's points, columns)
    frame_number: int | None
    stamp: TimeStamp | None
    person: str
    point: str


def read_table(text: str) -> Detections:
    """From CSV. Lines above the header are passed over, and so is the header if it comes again."""
    lines = lines_in(text)
    top = list(islice(lines, HEADER_WITHIN_LINES))

    def below(index: int) -> Iterator[TableLine]:
        return (line for line in chain(top[index + 1 :], lines) if line.cells != top[index].cells)

    for index, line in enumerate(top):
        above = top[index - 1].cells if index else []
        titles = headers.with_point_labels(above, line.cells)
        if header := TableHeader.parse(titles):
            return _read_titled(header, below(index), {})
        if columns := headers.counted_columns(titles):
            return _read_counted(titles, columns, below(index))
        if titles != line.cells:
            raise headers.no_keypoint_columns(titles)

    width = max((len(line.cells) for line in top), default=0)
    for index, line in enumerate(top):
        text_cells = sum(number_in(cell) is None for cell in line.cells)
        if 2 * text_cells > width:
            raise headers.no_keypoint_columns(line.cells)
        is_title = text_cells and 2 * line.cells.count("") > width  # spreadsheets pad it to the table's width
        if len(line.cells) == width and not is_title:
            return _read_untitled(chain(top[index:], lines), width, list(range(width)))
    raise headers.no_keypoint_columns(None)


def read_records(records: list[dict[str, Any]], metadata: dict[str, Any]) -> Detections:
    """From rows that each name their own columns."""
    titles = [*max(records, key=len)]
    if not (header := TableHeader.parse(titles)):
        raise InputError(f"not a keypoint clip: its fields are {', '.join(titles[:8])[:200]}")
    lines = (TableLine(number, [str(row.get(title)) for title in titles]) for number, row in enumerate(records, 1))
    return _read_titled(header, lines, metadata)


def _read_titled(header: TableHeader, lines: Iterable[TableLine], metadata: dict[str, Any]) -> Detections:
    stated: dict[str, set[str]] = defaultdict(set)
    rows = _rows(header, lines, stated)
    entries = _from_point_rows(rows) if header.has_a_row_for_each_point else _from_person_rows(rows)
    if any(map(_says_when, entries)):  # then a row that does not, such as one of units, is no frame
        entries = [entry for entry in entries if entry.people or _says_when(entry)]
    # A width that changes from row to row is a box's, not the picture's.
    steady = {name: max(cells).replace(",", ".") for name, cells in stated.items() if len(cells - {""}) == 1}
    detections = gather(entries, list(header.points), steady | metadata)

    unknown = header.unknown_points
    if header.has_a_row_for_each_point:
        labels = tuple(detections.labels or ())
        unknown = [label for label, point in zip(labels, names.points_meant(labels), strict=True) if point is None]
    if not unknown:
        return detections
    examples = ", ".join(label[:40] for label in unknown[:_POINTS_NAMED_IN_A_NOTE])
    note = f"Points that no layout has are not used ({len(unknown)}, such as {examples})"
    return replace(detections, notes=(note,))


def _says_when(entry: Entry) -> bool:
    return entry.frame_number is not None or entry.stamp is not None


def _rows(header: TableHeader, lines: Iterable[TableLine], stated: dict[str, set[str]]) -> Iterator[_Row]:
    """Each line as numbers. What the lines say in the columns of metadata is collected in `stated`."""
    width = len(header.titles)
    # Two cells are added to every row, to stand in for the columns that the table lacks.
    one = width
    empty = width + 1
    axes = "xyz" if any("z" in channels for channels in header.points.values()) else "xy"
    point_columns = []
    for channels in header.points.values():
        confidence = names.first_of(channels, names.CONFIDENCE)
        point_columns += [*(channels.get(axis, empty) for axis in axes), one if confidence is None else confidence]
    frame, time, person, point = (
        empty if column is None else column for column in (header.frame, header.time, header.person, header.point)
    )
    counts_empty_rows = header.frame is None and header.time is None and not header.has_a_row_for_each_point
    unit_s = header.time_unit_s

    for line in lines:
        if any(line.cells[width:]):
            raise InputError(f"line {line.number} has {len(line.cells)} columns, but the header has {width}")
        if not line.cells and not counts_empty_rows:
            continue
        cells = [*line.cells[:width], *[""] * (width - len(line.cells)), "1", ""]
        for name, column in header.metadata.items():
            stated[name].add(cells[column])
        yield _Row(
            line_number=line.number,
            points=numbers([cells[column] for column in point_columns], line.number).reshape(len(header.points), -1),
            frame_number=frame_number(cells[frame]),
            stamp=time_stamp(cells[time], unit_s),
            person=cells[person],
            point=cells[point],
        )


def _from_person_rows(rows: Iterable[_Row]) -> list[Entry]:
    entries: list[Entry] = []
    passed: set[int] = set()
    for row in rows:
        if row.frame_number is not None:
            if row.frame_number in passed and row.frame_number != entries[-1].frame_number and not row.person:
                raise InputError(
                    f"line {row.line_number} goes back to frame {row.frame_number}; give each video a file of its own"
                )
            passed.add(row.frame_number)
        is_nobody = np.isnan(row.points[:, :2]).all()
        entries.append(Entry([] if is_nobody else [row.points], row.frame_number, row.stamp))
        check_length(len(entries))
    return entries


def _from_point_rows(rows: Iterable[_Row]) -> list[Entry]:
    """A point that comes again in a frame is another person's. Points with no name are counted."""
    entries: dict[Any, Entry] = {}  # one for each person in each frame, as yet with no points
    points: dict[Any, dict[str, Array]] = defaultdict(dict)
    times_listed: Counter[Any] = Counter()
    for row in rows:
        frame_and_person = (row.stamp if row.frame_number is None else row.frame_number, row.person)
        repeat = times_listed[frame_and_person, row.point]
        times_listed[frame_and_person, row.point] += 1
        key = (frame_and_person, repeat if row.point else 0)
        if row.stamp is not None or key not in entries:
            entries[key] = Entry([], row.frame_number, row.stamp)
        if not np.isnan(row.points[0, :2]).all():
            label = names.point_meant(row.point) or row.point or repeat  # one spelling, however each row has it
            points[key][str(label)] = row.points[0]
    return [replace(entry, people=[points[key]]) if key in points else entry for key, entry in entries.items()]


def _read_counted(titles: list[str], columns: list[int], lines: Iterable[TableLine]) -> Detections:
    """Under a header that only counts its `columns`. With no other column, the first may hold frame numbers."""
    may_be_led = len(columns) == len(titles) and len(columns) - 1 in COLUMNS_BY_LENGTH
    if may_be_led or len(columns) not in COLUMNS_BY_LENGTH:
        return _read_untitled(lines, len(titles), columns)
    header = TableHeader.parse(headers.with_counted_points(titles, columns))
    assert header
    return _read_titled(header, lines, {})


def _read_untitled(lines: Iterable[TableLine], width: int, columns: list[int]) -> Detections:
    """Rows whose `columns` are a person's numbers, perhaps after a frame number or a time stamp."""
    fits_whole = len(columns) in COLUMNS_BY_LENGTH
    fits_led = len(columns) - 1 in COLUMNS_BY_LENGTH
    if not (fits_whole or fits_led):
        raise headers.no_keypoint_columns(None)
    rows = []
    for line in lines:
        if line.cells and len(line.cells) != width:
            raise InputError(f"line {line.number} has {len(line.cells)} columns, but the lines before have {width}")
        rows.append(numbers([line.cells[column] if line.cells else "" for column in columns], line.number))
        check_length(len(rows))
    table = np.reshape(rows, (-1, len(columns)))

    led = table[np.isfinite(table[:, 0])]
    leads = led[:, 0].tolist()
    counts_frames = None not in map(frame_number, leads) and leads == sorted(leads)
    if not fits_led or (fits_whole and not counts_frames):
        return gather([Entry([person]) for person in unflatten(table)])
    people = zip(unflatten(led[:, 1:]), leads, strict=True)
    if counts_frames:
        return gather([Entry([person], frame_number=frame_number(lead)) for person, lead in people])
    return gather([Entry([person], stamp=time_stamp(lead, None)) for person, lead in people])
