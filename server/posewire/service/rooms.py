"""All of a server's rooms: letting people in, the choices that outlive a visit, and the regular round."""

import asyncio
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from posewire.service import metrics, state
from posewire.service.access.tokens import Tokens
from posewire.service.engine import Engine
from posewire.service.recordings import Recordings
from posewire.service.room import IDLE_S, Room
from posewire.service.settings import Settings
from posewire_protocol import messages
from posewire_protocol.api.outputs import Outputs
from posewire_protocol.api.rooms import RoomStatus
from posewire_protocol.errors import ProtocolError

_ROUND_S = 0.25
_MOST_SOCKETS = 4096
_REPLICA_GONE_S = 3


class Choices(BaseModel):
    """What was set for a room from a page or over HTTP."""

    height_m: float | None = None
    outputs: Outputs = Outputs()


class Rooms:
    """A room exists for as long as somebody is in it, or it is being recorded."""

    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        self._settings, self._tokens, self._engine = settings, tokens, Engine()
        self.recordings = Recordings(settings.state_dir)
        self._rooms: dict[str, Room] = {}
        self._sockets = 0
        self._from_options = {  # these stand until the same thing is chosen again, and are not stored
            name: value
            for name, value in {"height_m": settings.height_m, "outputs": settings.outputs}.items()
            if value != getattr(Choices(), name)
        }
        self._report = settings.state_dir / "replicas" / f"{secrets.token_hex(8)}.json"
        metrics.ROOMS.set_function(lambda: len(self._rooms))
        metrics.CAMERAS.set_function(lambda: sum(room.camera is not None for room in self._rooms.values()))
        metrics.VIEWERS.set_function(lambda: sum(len(room.viewers) for room in self._rooms.values()))
        metrics.OVERLOADED.set_function(lambda: self._engine.is_overloaded)

    @contextmanager
    def enter(self, name: str) -> Iterator[Room]:
        if self._sockets >= _MOST_SOCKETS:
            raise ProtocolError("full", f"this server already has {_MOST_SOCKETS} sockets; start another server")
        room = self._rooms.get(name) or self._open(messages.checked_room(name))
        room.occupants += 1
        self._sockets += 1
        try:
            yield room
        finally:
            room.occupants -= 1
            self._sockets -= 1
            self._close_if_unused(room)

    def status(self, name: str) -> RoomStatus:
        return (self._rooms.get(name) or self._unopened(name)).status()

    def statuses(self) -> list[RoomStatus]:
        """Those of the other replicas too."""
        found: dict[str, RoomStatus] = {}
        for path, report in state.read_folder(self._report.parent) if self._settings.is_replica else ():
            if (age_s := time.time() - report["at"]) > 3600:
                path.unlink(missing_ok=True)
            elif age_s < _REPLICA_GONE_S and path != self._report:
                found |= {status["name"]: RoomStatus(**status) for status in report["rooms"]}
        found |= {name: room.status() for name, room in self._rooms.items()}
        return [found[name] for name in sorted(found)]

    def choose(self, name: str, **changes: float | Outputs) -> None:
        state.write_json(self._choices_file(name), self._stored(name).model_copy(update=changes).model_dump())
        if name == self._settings.room:
            self._from_options = {key: value for key, value in self._from_options.items() if key not in changes}
        if room := self._rooms.get(name):
            choices = self._choices(name)
            room.senders.start(choices.outputs)
            if "height_m" in changes:
                room.set_height(choices.height_m)

    def record(self, name: str, wanted: bool) -> None:
        if wanted:
            with self.enter(name) as room:
                room.recorder, room.active = room.recorder or self.recordings.start(name), time.perf_counter()
        elif (recorded := self._rooms.get(name)) and recorded.recorder:
            recorded.recorder.close()
            recorded.recorder = None
            self._close_if_unused(recorded)

    async def keep(self) -> None:
        """Go round the rooms until cancelled, and then finish their recordings."""
        try:
            while True:
                for _ in range(round(1 / _ROUND_S)):
                    await asyncio.sleep(_ROUND_S)
                    self._review()
                await self._compare_notes()
        finally:
            self._report.unlink(missing_ok=True)
            for room in list(self._rooms.values()):
                self.record(room.name, False)
                room.senders.stop()

    def _review(self) -> None:
        self._engine.review()
        for room in list(self._rooms.values()):
            room.review()
            if room.recorder and (not room.recorder.flush() or time.perf_counter() - room.active > IDLE_S):
                self.record(room.name, False)

    async def _compare_notes(self) -> None:
        """Learn of revoked tokens, and tell other replicas of our rooms. The disk is used off the event loop."""
        sockets = [s for room in self._rooms.values() for s in (room.camera, *room.viewers) if s and s.device]
        report = [room.status().model_dump() for room in self._rooms.values() if self._settings.is_replica]

        def on_disk() -> list[bool]:
            if self._settings.is_replica:
                state.write_json(self._report, {"at": time.time(), "rooms": report})
            return [socket.device is not None and self._tokens.is_revoked(socket.device) for socket in sockets]

        if sockets or self._settings.is_replica:
            with suppress(OSError):  # a full disk must not end the round
                for socket, is_revoked in zip(sockets, await asyncio.to_thread(on_disk), strict=True):
                    if is_revoked:
                        socket.dismiss("revoked", "this device's pairing was ended on the computer; pair it again")

    def _open(self, name: str) -> Room:
        if len(self._rooms) >= (most := self._settings.max_rooms):
            raise ProtocolError("full", f"this server already has {most} rooms; leave one, or start another server")
        if self._engine.is_overloaded:
            raise ProtocolError(
                "full", "this server's rooms are already down to 10 frames a second; try later, or add a server"
            )
        room = self._rooms[name] = self._unopened(name)
        room.senders.start(room.senders.wanted)
        return room

    def _unopened(self, name: str) -> Room:
        choices = self._choices(name)
        room = Room(name, self._settings.model, self._engine, choices.height_m)
        room.senders.wanted = choices.outputs
        return room

    def _close_if_unused(self, room: Room) -> None:
        if not room.occupants and not room.recorder:
            room.senders.stop()
            del self._rooms[room.name]

    def _choices(self, name: str) -> Choices:
        return self._stored(name).model_copy(update=self._from_options if name == self._settings.room else {})

    def _stored(self, name: str) -> Choices:
        return Choices(**state.read_json(self._choices_file(name)) or {})

    def _choices_file(self, name: str) -> Path:
        return self._settings.state_dir / "rooms" / f"{name.encode().hex()}.json"  # some disks ignore letter case
