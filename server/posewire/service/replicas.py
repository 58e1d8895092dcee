"""How replicas tell each other of their rooms: each rewrites one file in the state folder every second."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from posewire.service import state
from posewire_protocol.api.rooms import RoomStatus

_STALE_S = 3  # a replica that has missed this many reports is taken for dead
_ABANDONED_S = 3600  # and after this long its file is removed


class ReplicaReport(BaseModel):
    at: float  # Unix time
    rooms: list[RoomStatus]


class ReplicaReports:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "replicas"
        self._own = self._folder / f"{secrets.token_hex(8)}.json"

    def publish(self, rooms: list[RoomStatus]) -> None:
        state.write_json(self._own, ReplicaReport(at=time.time(), rooms=rooms).model_dump())

    def withdraw(self) -> None:
        _remove(self._own)

    def rooms_elsewhere(self) -> list[RoomStatus]:
        rooms = []
        for path in self._folder.glob("*.json"):
            report = None if path == self._own else state.read_model(path, ReplicaReport)
            if report is None:
                continue
            age_s = time.time() - report.at
            if age_s < _STALE_S:
                rooms += report.rooms
            elif age_s > _ABANDONED_S:
                _remove(path)
        return rooms


def _remove(path: Path) -> None:
    with suppress(OSError):  # a report that stays behind goes stale, and is ignored
        path.unlink()
