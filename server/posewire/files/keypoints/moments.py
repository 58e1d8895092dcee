"""Frame numbers and time stamps, as files spell them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any


def split_number(name: str) -> tuple[str, int | None]:
    """A picture's name without its frame number, and that number: "run_012.jpg" gives "run_#" and 12."""
    stem = re.sub(r"\.[a-z]\w{1,4}$", "", name[-255:].strip(), flags=re.IGNORECASE)
    stem = re.sub(r"[_.-]?[23]d$", "", stem, flags=re.IGNORECASE)
    runs = list(re.finditer(r"[0-9]{1,18}", stem))
    return (f"{stem[: runs[-1].start()]}#{stem[runs[-1].end() :]}", int(runs[-1][0])) if runs else (stem, None)


def frame_number(value: Any) -> int | None:
    """From 12, 12.0, "12" or a picture's name."""
    if isinstance(value, str) and not re.fullmatch(r"\s*-?[0-9]{1,18}([.,]0*)?\s*", value):
        return split_number(value)[1]
    number = float(value.replace(",", ".")) if isinstance(value, str) else value
    return int(number) if isinstance(number, int | float) and abs(number) < 1e18 and number % 1 == 0 else None


def time_stamp(value: Any) -> float | None:
    """From a number in any unit, or in seconds from an ISO date and time or a time of day."""
    if isinstance(value, str):
        with suppress(ValueError):
            return time_stamp(float(value.replace(",", ".")))
        with suppress(ValueError):
            day = "" if "-" in value else "2000-01-01 " + "0" * (value.find(":") == 1)
            moment = datetime.fromisoformat(day + value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return float(value) if isinstance(value, int | float) and abs(value) < 1e20 else None
