"""A viewer's socket. Each has its own sender, so one that stops reading holds nobody else back."""

from posewire.service.connection import Connection
from posewire.service.frames import Result, skeleton_message
from posewire.service.newest import Newest
from posewire.service.room import Room
from posewire_protocol import messages
from posewire_protocol.devices import checked_devices
from posewire_protocol.errors import InputError


async def serve_viewer(connection: Connection, hello: messages.Hello, room: Room) -> None:
    with room.watching(connection) as results:
        await connection.run(_send(connection, room, results, hello.rotations == "bvh"), _read(connection, room))


async def _send(connection: Connection, room: Room, results: Newest[Result], as_bvh: bool) -> None:
    offsets, angles = room.offsets, None
    await connection.send(skeleton_message(offsets))
    while True:
        result = await results.take()
        if result.pose.offsets is not offsets:
            offsets = result.pose.offsets
            await connection.send(skeleton_message(offsets))
        if as_bvh:
            data, angles = result.packed_as_bvh(angles)
        await connection.send(data if as_bvh else result.packed)


async def _read(connection: Connection, room: Room) -> None:
    while True:
        message = await connection.receive("devices")
        assert isinstance(message, messages.Devices)
        try:
            rows = checked_devices(message.t, message.head, message.left, message.right)
        except InputError as error:
            await connection.refuse("bad_message", error)
        else:
            room.wear(connection, message.space, message.t, rows)
