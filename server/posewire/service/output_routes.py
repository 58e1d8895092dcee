"""The HTTP addresses that choose where else a room's poses go."""

from fastapi import APIRouter, HTTPException, Request

from posewire.service.access.guard import caller_of
from posewire.service.output_choices import check_addresses
from posewire.service.problems import failures
from posewire.service.room_routes import RoomName
from posewire.service.rooms import Rooms
from posewire_protocol.api.outputs import Outputs, OutputsChange
from posewire_protocol.api.rooms import RoomStatus
from posewire_protocol.errors import InputError


def create_router(rooms: Rooms) -> APIRouter:
    router = APIRouter(tags=["Rooms"], responses=failures(400, 403, 507))

    @router.put("/rooms/{room}/outputs", response_model_exclude_none=True)
    async def set_outputs(room: RoomName, outputs: Outputs, request: Request) -> RoomStatus:
        """Switch these outputs on, and the others off. This is remembered."""
        _check(request, outputs)
        await rooms.change_outputs(room, lambda choices: choices.replaced(outputs))
        return rooms.status(room)

    @router.patch("/rooms/{room}/outputs", response_model_exclude_none=True)
    async def change_outputs(room: RoomName, change: OutputsChange, request: Request) -> RoomStatus:
        """Switch an output on or off, or change its settings, and leave the rest alone. This is remembered."""
        _check(request, change)
        await rooms.change_outputs(room, lambda choices: choices.changed(change))
        return rooms.status(room)

    return router


def _check(request: Request, outputs: Outputs | OutputsChange) -> None:
    if not caller_of(request).is_here:
        raise HTTPException(403, "Only the computer that runs Posewire may choose where poses are sent.")
    try:
        check_addresses(outputs)
    except InputError as error:
        raise HTTPException(422, str(error)) from None
