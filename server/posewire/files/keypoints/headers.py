"""What a table's header says of each column. A header that exists decides: columns are never taken by position."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

from posewire.files.keypoints import names
from posewire.files.keypoints.detections import COLUMNS_BY_LENGTH
from posewire.files.keypoints.metadata import metadata_in
from posewire.files.keypoints.names import first_of
from posewire_protocol.errors import InputError

Channels = dict[str, int]  # one point's column for each of x, y, z and the words for confidence that it has

_CHANNELS = ("x", "y", "z", *names.CONFIDENCE)
_CHANNELS_BY_COUNT = {2: "x y", 3: "x y confidence", 4: "x y z visibility", 5: "x y z visibility presence"}
_ANY_POINT = ""  # the label of the columns x and y alone, where each row says which point it is
_NAMING_ADVICE = (
    "name them like nose_x and nose_y, or x0 and y0, or give each point a row with frame, landmark, x and y"
)


@dataclass(frozen=True)
class TableHeader:
    """Columns are counted from 0. One that the table lacks is None."""

    titles: list[str]
    points: dict[str, Channels]  # by label
    unknown_points: list[str]  # the title of each x column, with a y beside it, that is of no point that we know
    frame: int | None
    time: int | None
    person: int | None
    point: int | None
    metadata: dict[str, int]

    @classmethod
    def parse(cls, titles: list[str]) -> Self | None:
        """None unless the titles name an x and a y of some point."""
        by_label = _channels_by_label(titles)
        placed = {label: own for label, own in by_label.items() if label != _ANY_POINT and own.keys() & {"x", "y"}}
        known = {
            label for label, point in zip(placed, names.points_meant(tuple(placed)), strict=True) if point is not None
        }
        points = {label: own for label, own in placed.items() if label in known and _is_whole(own)}
        if points:
            for label in known - points.keys():
                _refuse_half(titles, placed[label])
        elif _is_whole(by_label.get(_ANY_POINT, {})):
            points = {_ANY_POINT: by_label[_ANY_POINT]}
        else:
            return None
        columns = names.normalised({title: column for column, title in enumerate(titles)})
        return cls(
            titles=titles,
            points=points,
            unknown_points=[titles[own["x"]] for label, own in placed.items() if label not in known and _is_whole(own)],
            frame=first_of(columns, names.FRAME),
            time=first_of(columns, names.TIME),
            person=first_of(columns, names.PERSON),
            point=first_of(columns, names.POINT),
            metadata=metadata_in(columns),
        )

    @property
    def has_a_row_for_each_point(self) -> bool:
        return _ANY_POINT in self.points

    @property
    def time_unit_s(self) -> float | None:
        return None if self.time is None else names.time_unit_s(self.titles[self.time])


def _channels_by_label(titles: list[str]) -> dict[str, Channels]:
    """From titles such as nose_x or x_nose. Of two columns that say the same, the first counts."""
    by_label: dict[str, Channels] = defaultdict(dict)
    for column, title in enumerate(titles):
        if not (words := names.telling_words(title)):
            continue
        splits = [(" ".join(words[:-1]), words[-1]), (" ".join(words[1:]), words[0])]
        if splits := [(label, channel) for label, channel in splits if channel in _CHANNELS]:
            label, channel = next((split for split in splits if names.point_meant(split[0]) is not None), splits[0])
            by_label[label].setdefault(channel, column)
    return by_label


def _is_whole(channels: Channels) -> bool:
    return {"x", "y"} <= channels.keys()


def _refuse_half(titles: list[str], channels: Channels) -> None:
    has, lacks = "xy" if "x" in channels else "yx"
    raise InputError(f"the column {titles[channels[has]][:60]!r} has no {lacks} to go with it; add that, or remove it")


def with_point_labels(above: list[str], titles: list[str]) -> list[str]:
    """Titles that say x and y again and again, labelled by the line above, as DeepLabCut's are, or else counted."""
    if sum(title.lower() == "x" for title in titles) < 2:
        return titles
    is_labelled = sum(map(bool, above)) > 1 and 2 * len(above) > len(titles)  # a title above a table is one cell
    labelled = []
    label = ""
    repeats: Counter[str] = Counter()
    for over, title in zip_longest(above[: len(titles)] if is_labelled else [], titles, fillvalue=""):
        channel = title.lower()
        label = (over or label) if is_labelled else str(repeats[channel])
        repeats[channel] += 1
        labelled.append(f"{label} {title}" if channel in _CHANNELS else title or over)
    return labelled


def counted_columns(titles: list[str]) -> list[int] | None:
    """The columns in order, if most titles only count them: 0, 1, 2 as pandas does, or V1, V2, V3 as R does."""
    series: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for column, title in enumerate(titles):
        if counted := re.fullmatch(r"([^\W\d][^\d]{0,20}|)([0-9]{1,4})", title):
            series[counted[1]].append((int(counted[2]), column))
    longest = max(map(sorted, series.values()), key=len, default=[])
    numbers = [number for number, _ in longest]
    counts_up = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    fits_a_layout = len(numbers) in COLUMNS_BY_LENGTH or len(numbers) - 1 in COLUMNS_BY_LENGTH
    return [column for _, column in longest] if counts_up and fits_a_layout else None


def with_counted_points(titles: list[str], columns: list[int]) -> list[str]:
    """The titles, with those of `counted_columns` renamed for the points and channels that they hold in turn."""
    channels = _CHANNELS_BY_COUNT[COLUMNS_BY_LENGTH[len(columns)]].split()
    renamed = list(titles)
    for index, column in enumerate(columns):
        point, channel = divmod(index, len(channels))
        renamed[column] = f"{point} {channels[channel]}"
    renamed[0] = renamed[0] or "image"  # pandas's index, which gives way to any other column of frame numbers
    return renamed


def no_keypoint_columns(titles: list[str] | None) -> InputError:
    """The error for a table that names no point, with the column that most looks as if it were meant to."""
    if not titles:
        return InputError(f"no keypoint columns were found; {_NAMING_ADVICE}")
    with_x = (titles[own["x"]] for own in _channels_by_label(titles).values() if "x" in own)
    others = (title for title in titles if title and "".join(names.words(title)) not in names.FRAME + names.TIME)
    culprit = next(with_x, None) or next(others, titles[0])
    return InputError(f"no keypoint columns were found: {culprit[:60]!r} is no known point's x or y; {_NAMING_ADVICE}")
