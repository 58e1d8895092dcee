"""Frame numbers and time stamps, as files spell them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

_LONGEST_FILE_NAME = 255
_LARGEST_FRAME_NUMBER = 1e18  # fits 64 bits
_LARGEST_STAMP = 1e20  # nanoseconds since 1970 stay below it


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
    """From a number in the unit that its field names, an ISO date and time, or a time of day."""
    if isinstance(value, str):
        with suppress(ValueError):
            return time_stamp(float(value.replace(",", ".")), unit_s)
        with suppress(ValueError):
            return TimeStamp(_iso_seconds(value), 1.0)
    if isinstance(value, int | float) and abs(value) < _LARGEST_STAMP:
        return TimeStamp(float(value), unit_s)
    return None


def _iso_seconds(text: str) -> float:
    if "-" not in text:  # a time of day, whose hour may have one digit
        text = f"2000-01-01 {'0' if text.find(':') == 1 else ''}{text}"
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
