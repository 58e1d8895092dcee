"""A server's regular chores. Each has its own loop, so one that fails or waits for the disk holds up no other."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

_log = logging.getLogger("posewire")


@dataclass(frozen=True)
class Chore:
    purpose: str  # completes "Cannot …"
    period_s: float
    run: Callable[[], Awaitable[None]]


class Housekeeping:
    def __init__(self, chores: list[Chore]) -> None:
        self._chores = chores
        self._problems: dict[Chore, str] = {}

    @property
    def problems(self) -> list[str]:
        """A sentence for each chore whose last run failed."""
        return list(self._problems.values())

    async def run(self) -> None:
        """Until cancelled."""
        await asyncio.gather(*map(self._repeat, self._chores))

    async def _repeat(self, chore: Chore) -> None:
        while True:
            await asyncio.sleep(chore.period_s)
            try:
                await chore.run()
            except OSError as error:
                self._report(chore, error.strerror or str(error))
            except Exception as error:
                self._report(chore, "the server's log says why", fault=error)
            else:
                if self._problems.pop(chore, None):
                    _log.warning("Able to %s again.", chore.purpose)

    def _report(self, chore: Chore, cause: str, fault: Exception | None = None) -> None:
        """The log gets a problem when it begins or changes, not on every round."""
        problem = f"Cannot {chore.purpose}: {cause}."
        if self._problems.get(chore) != problem:
            _log.error(problem, exc_info=fault)
        self._problems[chore] = problem
