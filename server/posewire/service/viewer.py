"""A viewer's socket. Each has its own sender, so one that stops reading holds nobody else back."""

from posewire.service.clock import SecondsCheck
from posewire.service.connection import ClientSocket
from posewire.service.frames import PoseUpdate, skeleton_message
from posewire.service.newest import Newest
from posewire.service.room import Room
from posewire_protocol import messages
from posewire_protocol.arrays import Array
from posewire_protocol.devices import checked_devices
from posewire_protocol.errors import InputError, ProtocolError


async def serve_viewer(socket: ClientSocket, hello: messages.Hello, room: Room) -> None:
    with room.admit_viewer(socket) as updates:
        tree, offsets = room.skeleton
        await socket.send(skeleton_message(tree, offsets))
        jobs = [_send_poses(socket, updates, offsets, as_bvh=hello.rotations == "bvh"), _read_devices(socket, room)]
        if hello.want_status:
            jobs.insert(0, socket.send_statuses(lambda: room.status_for(socket)))
        await socket.run(*jobs)


async def _send_poses(socket: ClientSocket, updates: Newest[PoseUpdate], offsets: Array, as_bvh: bool) -> None:
    """`offsets` is the skeleton that the viewer has already."""
    angles = None
    while True:
        update = await updates.take()
        if update.pose.offsets is not offsets:
            offsets = update.pose.offsets
            await socket.send(skeleton_message(update.pose.tree, offsets))
        if as_bvh:
            data, angles = update.packed_as_bvh(angles)
        else:
            data = update.packed
        await socket.send(data)


async def _read_devices(socket: ClientSocket, room: Room) -> None:
    seconds_check = SecondsCheck()
    while True:
        message = await socket.receive("devices")
        assert isinstance(message, messages.Devices)
        try:
            seconds_check.check(message.t, socket.received_at)
            rows = checked_devices(message.t, message.head, message.left, message.right)
        except InputError as error:
            await socket.refuse("bad_message", error)
        except ProtocolError as error:
            await socket.refuse(error.code, error)
        else:
            room.add_devices(socket, message.space, message.t, rows)
