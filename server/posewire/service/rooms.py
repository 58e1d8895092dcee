"""All of a server's rooms: letting people in, changing what was chosen for a room, and the chores that they need."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from posewire.service import metrics, state
from posewire.service.access.tokens import Tokens
from posewire.service.choices import Choices, RoomFiles
from posewire.service.client import Client
from posewire.service.engine import Engine
from posewire.service.housekeeping import Chore, Housekeeping
from posewire.service.output_choices import OutputChoices
from posewire.service.recordings import Recordings
from posewire.service.replicas import ReplicaReports
from posewire.service.room import IDLE_S, Room
from posewire.service.room_cameras import RoomCamera
from posewire.service.settings import Settings
from posewire_protocol import messages
from posewire_protocol.api.rooms import RoomStatus
from posewire_protocol.errors import ProtocolError

_REVIEW_S = 0.25  # also the most of a recording that a killed server loses
_DISK_CHORES_S = 1.0  # also about how long a revoked device keeps its socket
_MAX_SOCKETS = 4096

_log = logging.getLogger("posewire")


class Rooms:
    """A room is open while somebody is in it, by socket or VRChat, or it is recorded. A kept one is always listed."""

    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        self.recordings = Recordings(settings.state_dir)
        self._settings = settings
        self._tokens = tokens
        self._engine = Engine()
        self._files = RoomFiles(settings.state_dir)
        self._writing_a_file = asyncio.Lock()
        self._changing_outputs = asyncio.Lock()
        self._replicas = ReplicaReports(settings.state_dir) if settings.is_replica else None
        self._open_rooms: dict[str, Room] = {}
        self._demo_room: Room | None = None
        self._sockets = 0

        # The command line's choices for its room. They stand until the same thing is chosen again, and are not stored.
        given = Choices(height_m=settings.height_m)
        if settings.outputs:
            given.outputs = self._files.read(settings.room).choices.outputs.with_options(settings.outputs)
        self._from_options = {name: value for name, value in given if value != getattr(Choices(), name)}

        self.housekeeping = Housekeeping(
            [
                Chore("review the rooms", _REVIEW_S, self._review),
                Chore("write recordings", _REVIEW_S, self._flush_recordings),
                Chore("check for revoked devices", _DISK_CHORES_S, self._dismiss_revoked),
                Chore("write in the state folder", _DISK_CHORES_S, self._report),
            ]
        )
        open_rooms = self._open_rooms.values()
        metrics.ROOMS.set_function(lambda: len(open_rooms))
        metrics.CAMERAS.set_function(lambda: sum(len(room.cameras) for room in open_rooms))
        metrics.VIEWERS.set_function(lambda: sum(len(room.viewers) for room in open_rooms))
        metrics.OVERLOADED.set_function(lambda: self._engine.is_overloaded)

    async def run(self) -> None:
        """Do the chores until cancelled, and then finish the recordings."""
        try:
            await self.housekeeping.run()
        finally:
            for room in list(self._open_rooms.values()):
                self._stop_recording(room)
                room.senders.stop()
            if self._replicas:
                self._replicas.withdraw()

    @contextmanager
    def enter(self, name: str) -> Iterator[Room]:
        """Hold a room open."""
        if self._sockets >= _MAX_SOCKETS:
            raise ProtocolError("full", f"this server already has {_MAX_SOCKETS} sockets; start another server")
        room = self._open_rooms.get(name) or self._open(name, self._stored_choices(messages.checked_room(name)))
        room.occupants += 1
        self._sockets += 1
        try:
            yield room
        finally:
            room.occupants -= 1
            self._sockets -= 1
            self._close_if_unused(room)

    @contextmanager
    def enter_as_camera(self, name: str, client: Client, hello: messages.Hello) -> Iterator[tuple[Room, RoomCamera]]:
        with self.enter(name) as room:
            self._yield_demo_to(room)
            with room.admit_camera(client, hello) as camera:
                yield room, camera

    @contextmanager
    def enter_as_demo(self, name: str) -> Iterator[Room]:
        """`is_demo` stays true until a camera takes the room. No stored choice applies to it meanwhile."""
        self._demo_room = self._open(name, Choices())
        self._demo_room.is_demo = True
        with self.enter(name) as room:
            yield room

    def status(self, name: str) -> RoomStatus:
        return self._with_file((self._open_rooms.get(name) or self._unopened(name)).status())

    def statuses(self) -> list[RoomStatus]:
        """Of the rooms that are kept, and of those that are open here or on another replica."""
        found = {status.name: status for status in self._replicas.rooms_elsewhere()} if self._replicas else {}
        found |= {name: room.status() for name, room in self._open_rooms.items()}
        found |= {name: self._unopened(name).status() for name in self._files.names() if name not in found}
        return [self._with_file(found[name]) for name in sorted(found)]

    async def choose(self, name: str, **changes: float | OutputChoices | None) -> None:
        """Change fields of a room's `Choices`, and keep the room. What is chosen for the demo is not stored.

        An open room changes first, so that a disk error cannot keep an output from being switched off.
        """
        async with self._writing_a_file:
            self._apply_changes(name, changes)
            if self._demo_room is None or self._demo_room.name != name:
                await asyncio.to_thread(self._files.update, name, **changes)
                self._apply_changes(name, changes)  # it may have opened meanwhile, from the old file

    async def change_outputs(self, name: str, change: Callable[[OutputChoices], OutputChoices]) -> None:
        """Choose the outputs that `change` makes of the present ones."""
        async with self._changing_outputs:
            room = self._open_rooms.get(name) or self._unopened(name)
            await self.choose(name, outputs=change(room.senders.wanted))

    async def forget(self, name: str) -> None:
        """Stop keeping a room, and return it to the defaults for any viewers that are left."""
        async with self._writing_a_file:
            await asyncio.to_thread(self._files.delete, name)
            if name == self._settings.room:
                self._from_options = {}
            if room := self._open_rooms.get(name):
                self._apply(room, Choices())

    def start_recording(self, name: str) -> None:
        with self.enter(name) as room:
            room.recorder = room.recorder or self.recordings.start(name)
            room.active_at = time.perf_counter()

    def stop_recording(self, name: str) -> None:
        if room := self._open_rooms.get(name):
            self._stop_recording(room)

    async def delete_recording(self, recording_id: str) -> None:
        await asyncio.to_thread(self.recordings.delete, recording_id)
        for room in self._open_rooms.values():
            if room.last_recorder and room.last_recorder.summary.id == recording_id:
                room.last_recorder = None

    async def _review(self) -> None:
        self._engine.review()
        for room in list(self._open_rooms.values()):
            room.review()
            self._close_if_unused(room)

    async def _flush_recordings(self) -> None:
        for room in list(self._open_rooms.values()):
            if room.recorder:
                room.recorder.flush()
                if room.recorder.must_end or time.perf_counter() - room.active_at > IDLE_S:
                    self._stop_recording(room)

    async def _dismiss_revoked(self) -> None:
        paired = [client for room in self._open_rooms.values() for client in room.clients if client.device]

        def find_revoked() -> list[Client]:
            return [client for client in paired if client.device and self._tokens.is_revoked(client.device)]

        for client in await asyncio.to_thread(find_revoked) if paired else ():
            client.dismiss("revoked", "this device's pairing was ended on the computer; pair it again")

    async def _report(self) -> None:
        if self._replicas:
            await asyncio.to_thread(self._replicas.publish, [room.status() for room in self._open_rooms.values()])
        else:
            await asyncio.to_thread(state.check_writable, self._settings.state_dir)

    def _yield_demo_to(self, room: Room) -> None:
        """A camera is joining `room`. From now on only a real person's movements are sent out or recorded."""
        demo = self._demo_room
        if demo is None:
            return
        self._stop_recording(demo)
        demo.senders.start(OutputChoices())
        if demo is room:
            demo.end_demo()
            self._demo_room = None
            self._apply(room, self._with_options(room.name, self._stored_choices(room.name)))

    def _stop_recording(self, room: Room) -> None:
        if room.recorder:
            room.last_recorder = room.recorder
            room.recorder = None
            room.last_recorder.close()
            self._close_if_unused(room)

    def _open(self, name: str, stored: Choices) -> Room:
        if len(self._open_rooms) >= (most := self._settings.max_rooms):
            raise ProtocolError("full", f"this server already has {most} rooms; leave one, or start another server")
        if self._engine.is_overloaded:
            raise ProtocolError(
                "full", "this server's rooms are already down to 10 frames a second; try later, or add a server"
            )
        room = Room(name, self._settings.model, self._engine, self._settings.lan_host)
        self._apply(room, self._with_options(name, stored))
        self._open_rooms[name] = room
        return room

    def _stored_choices(self, name: str) -> Choices:
        file = self._files.read(name)
        if file.trouble:
            _log.warning("Room %s: %s", name, file.trouble)
        return file.choices

    def _unopened(self, name: str) -> Room:
        """A stand-in with the room's choices, to give a status. It starts no output."""
        choices = self._with_options(name, self._files.read(name).choices)
        room = Room(name, self._settings.model, self._engine)
        room.set_height(choices.height_m)
        room.senders.wanted = choices.outputs
        return room

    def _close_if_unused(self, room: Room) -> None:
        if not room.occupants and not room.recorder and not room.senders.has_headset:
            room.senders.stop()
            del self._open_rooms[room.name]

    def _apply(self, room: Room, choices: Choices) -> None:
        room.set_height(choices.height_m)
        room.senders.start(choices.outputs)

    def _apply_changes(self, name: str, changes: dict[str, float | OutputChoices | None]) -> None:
        if name == self._settings.room:
            self._from_options = {key: value for key, value in self._from_options.items() if key not in changes}
        if room := self._open_rooms.get(name):
            chosen = Choices.model_validate(changes)
            if "height_m" in changes:
                room.set_height(chosen.height_m)
            if "outputs" in changes:
                room.senders.start(chosen.outputs)

    def _with_options(self, name: str, choices: Choices) -> Choices:
        return choices.model_copy(update=self._from_options) if name == self._settings.room else choices

    def _with_file(self, status: RoomStatus) -> RoomStatus:
        """Read afresh, since another replica may have made or mended the file."""
        if status.demo:
            return status
        file = self._files.read(status.name)
        return status.model_copy(update={"kept": file.exists, "trouble": status.trouble or file.trouble})
