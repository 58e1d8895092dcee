"""Frame numbers and time stamps, as files spell them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from posewire.files.keypoints.names import TIME_UNITS_S

_LONGEST_FILE_NAME = 255
_LARGEST_FRAME_NUMBER = 1e18  # fits 64 bits
_LARGEST_STAMP = 1e20  # nanoseconds since 1970 stay below it
_WITH_UNIT = re.compile(r"(?P<number>[0-9]{1,19}(\.[0-9]+)?) ?(?P<unit>[a-z]+)")
_CLOCK = re.compile(
    r"(^|[ T])((?P<hours>[0-9]{1,2}):)?(?P<minutes>[0-9]{1,2}):(?P<seconds>[0-9]{2}(\.[0-9]+)?)"
    r"( ?([AP]M|Z|UTC|[+-][0-9:]{2,5}))?$",
    re.IGNORECASE,
)


class TimeStamp(NamedTuple):
    value: float
    unit_s: float | None  # None where the file does not say


def split_number(name: str) -> tuple[str, int | None]:
    """A picture's name without its frame number, and that number: "run_012.jpg" gives "run_#" and 12."""
    stem = re.sub(r"\.[a-z]\w{1,4}$", "", name[-_LONGEST_FILE_NAME:].strip(), flags=re.IGNORECASE)
    stem = re.sub(r"[_.-]?[23]d$", "", stem, flags=re.IGNORECASE)
    numbers = list(re.finditer(r"[0-9]{1,18}", stem))
    if not numbers:
        return stem, None
    last = numbers[-1]
    return f"{stem[: last.start()]}#{stem[last.end() :]}", int(last[0])


def frame_number(value: Any) -> int | None:
    """From 12, 12.0, "12" or a picture's name."""
    if isinstance(value, str):
        if not re.fullmatch(r"\s*-?[0-9]{1,18}([.,]0*)?\s*", value):
            return split_number(value)[1]
        value = float(value.replace(",", "."))
    is_whole = isinstance(value, int | float) and abs(value) < _LARGEST_FRAME_NUMBER and value % 1 == 0
    return int(value) if is_whole else None


def time_stamp(value: Any, unit_s: float | None) -> TimeStamp | None:
    """From a number in the unit that its field names, a number with its unit, or a date or clock time."""
    if isinstance(value, str):
        return _stamp_in_text(value.strip().replace(",", "."), unit_s)
    if isinstance(value, int | float) and abs(value) < _LARGEST_STAMP:
        return TimeStamp(float(value), unit_s)
    return None


def _stamp_in_text(text: str, unit_s: float | None) -> TimeStamp | None:
    with suppress(ValueError):
        return time_stamp(float(text), unit_s)
    if (with_unit := _WITH_UNIT.fullmatch(text)) and with_unit["unit"] in TIME_UNITS_S:
        return TimeStamp(float(with_unit["number"]), TIME_UNITS_S[with_unit["unit"]])
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return TimeStamp(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 1.0)
    # Only differences matter, so a date in any other form is passed over, and which number is its month with it.
    if clock := _CLOCK.search(text):
        minutes = 60 * int(clock["hours"] or 0) + int(clock["minutes"])
        return TimeStamp(60 * minutes + float(clock["seconds"]), 1.0)
    return None
