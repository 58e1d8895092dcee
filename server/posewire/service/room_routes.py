"""The HTTP addresses of rooms and their recordings. The guard has already decided who may call each."""

import asyncio
import unicodedata
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Response
from pydantic import AfterValidator

from posewire.service.problems import failures
from posewire.service.rooms import Rooms
from posewire_protocol import messages
from posewire_protocol.api.rooms import NewRoom, Recording, RoomChange, RoomStatus
from posewire_protocol.errors import InputError, ProtocolError


def _checked_name(name: str) -> str:
    """Refused in words, where a pattern's own message would quote the regular expression."""
    try:
        return messages.checked_room(name)
    except ProtocolError as error:
        raise HTTPException(422, f"That name cannot be used: {error}.") from None


RoomName = Annotated[str, Path(json_schema_extra={"pattern": f"^{messages.ROOM_NAME}$"}), AfterValidator(_checked_name)]
RecordingId = Annotated[str, Path(pattern="^[0-9a-f-]{1,40}$")]


def _name_from_typed(text: str) -> str:
    """What somebody typed, with dashes for spaces and without accents."""
    letters = (letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return _checked_name("-".join("".join(letters).split()))


def create_router(rooms: Rooms, unpair_room: Callable[[str], None]) -> APIRouter:
    """`unpair_room` ends a room's tokens and invitations."""
    router = APIRouter(tags=["Rooms"])

    async def require_recording(room: str, recording_id: str) -> None:
        found = await asyncio.to_thread(rooms.recordings.find, recording_id)
        if found is None or found.room != room:
            raise HTTPException(404, "This room has no such recording.")

    @router.get("/rooms", response_model_exclude_none=True)
    async def list_rooms() -> list[RoomStatus]:
        """The rooms that are kept, and those that somebody is in."""
        return rooms.statuses()

    @router.post("/rooms", status_code=201, response_model_exclude_none=True, responses=failures(400, 507))
    async def make_room(new: NewRoom) -> RoomStatus:
        """Keep a room, so that it is listed even when empty. The answer has the name to use."""
        name = _name_from_typed(new.name)
        await rooms.choose(name)
        return rooms.status(name)

    @router.get("/rooms/{room}", response_model_exclude_none=True)
    async def read_room(room: RoomName) -> RoomStatus:
        """One room, even if it is empty."""
        return rooms.status(room)

    @router.patch("/rooms/{room}", response_model_exclude_none=True, responses=failures(400, 409, 507))
    async def change_room(room: RoomName, change: RoomChange) -> RoomStatus:
        """Set the person's height, which is remembered, or start or stop a recording."""
        if "height_m" in change.model_fields_set:
            await rooms.choose(room, height_m=change.height_m)
        if change.recording:
            try:
                rooms.start_recording(room)
            except ProtocolError as error:
                raise HTTPException(409, str(error)) from None
        elif change.recording is not None:
            rooms.stop_recording(room)
        return rooms.status(room)

    @router.delete("/rooms/{room}", status_code=204, responses=failures(409, 507))
    async def delete_room(room: RoomName) -> None:
        """Forget its height and outputs, and revoke its devices. Its recordings stay."""
        status = rooms.status(room)
        if status.demo:
            raise HTTPException(409, "The demo's room stays for as long as the server runs with --demo.")
        if status.recording:
            raise HTTPException(409, "This room is being recorded; stop the recording first.")
        if status.camera:
            raise HTTPException(409, "This room has a camera; stop the camera first.")
        await asyncio.to_thread(unpair_room, room)
        await rooms.forget(room)

    @router.get("/recordings")
    async def list_recordings() -> list[Recording]:
        """Every room's, the newest first."""
        return await asyncio.to_thread(rooms.recordings.all)

    @router.get("/rooms/{room}/recordings/{recording_id}.bvh", response_class=Response, responses=failures(404, 409))
    async def download_recording(room: RoomName, recording_id: RecordingId) -> Response:
        """As BVH, even while it is still being made."""
        await require_recording(room, recording_id)
        try:
            text = await rooms.recordings.as_bvh(recording_id)
        except InputError as error:
            raise HTTPException(409, f"The recording cannot be converted: {error}.") from None
        disposition = f'attachment; filename="{room}-{recording_id}.bvh"'
        return Response(text, media_type="application/octet-stream", headers={"Content-Disposition": disposition})

    @router.delete("/rooms/{room}/recordings/{recording_id}", status_code=204, responses=failures(404, 409, 507))
    async def delete_recording(room: RoomName, recording_id: RecordingId) -> None:
        """For good."""
        await require_recording(room, recording_id)
        if rooms.recordings.is_running(recording_id):
            raise HTTPException(409, "This recording is still being made; stop it first.")
        await rooms.delete_recording(recording_id)

    return router
