"""The rate limit on wrong six-digit codes, counted over every caller and every replica together."""

import math
import time
from pathlib import Path

from pydantic import RootModel

from posewire.service.state import read_model, write_json
from posewire_protocol.errors import ProtocolError

MOST_GUESSES_WITHIN_S = {60: 5, 600: 10, 86_400: 100}  # a day's guessing finds one open code with a chance of 0.01%


class _GuessTimes(RootModel[list[float]]):
    """Unix times, the oldest first."""


class GuessLimit:
    """Hold the state folder's lock while using it."""

    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "guesses.json"

    def count(self) -> None:
        """Count a guess as wrong, or refuse it.

        Call this before comparing: a full disk, on which nothing can be counted, would otherwise lift the limit.
        """
        now = time.time()
        recent = [at for at in self._read() if 0 <= now - at < max(MOST_GUESSES_WITHIN_S)]
        barred_until = max(
            (recent[-most] + span_s for span_s, most in MOST_GUESSES_WITHIN_S.items() if len(recent) >= most),
            default=now,
        )
        if barred_until > now:
            minutes = math.ceil((barred_until - now) / 60)
            raise ProtocolError(
                "too_many_guesses", f"Too many wrong codes. Wait {minutes} min, or run `posewire pair` on the computer."
            )
        write_json(self._file, [*recent, now])

    def take_back(self) -> None:
        """The guess that was counted last was right."""
        write_json(self._file, self._read()[:-1])

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)

    def _read(self) -> list[float]:
        stored = read_model(self._file, _GuessTimes)
        return stored.root if stored else []
