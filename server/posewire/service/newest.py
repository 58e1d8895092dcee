"""A queue of length one, in which a new item replaces the one that is waiting."""

import asyncio
from typing import Generic, TypeVar

T = TypeVar("T")


class Newest(Generic[T]):
    """For one taker."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._item: T | None = None
        self._woken: asyncio.Future[None] | None = None

    def put(self, item: T) -> bool:
        """Says whether it replaced another."""
        replaced = self._item is not None
        self._item = item
        if self._woken and not self._woken.done():
            self._woken.set_result(None)
        return replaced

    async def take(self) -> T:
        while self._item is None:
            self._woken = self._loop.create_future()
            await self._woken
        item = self._item
        self._item = None
        return item
