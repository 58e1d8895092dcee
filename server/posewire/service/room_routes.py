"""The HTTP addresses of rooms and their recordings. The guard has already decided who may call each."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response

from posewire.service.access.guard import caller_of
from posewire.service.problems import failures
from posewire.service.rooms import Rooms
from posewire_client.osc import split_address
from posewire_protocol import messages
from posewire_protocol.api.outputs import Outputs
from posewire_protocol.api.rooms import Recording, RoomChange, RoomStatus
from posewire_protocol.errors import InputError, ProtocolError

RoomName = Annotated[str, Path(pattern=f"^{messages.ROOM_NAME}$")]
RecordingId = Annotated[str, Path(pattern="^[0-9a-f-]{1,40}$")]


def create_router(rooms: Rooms) -> APIRouter:
    router = APIRouter(tags=["Rooms"])

    def recording_in(room: str, recording_id: str) -> Recording:
        found = rooms.recordings.find(recording_id)
        if found is None or found.room != room:
            raise HTTPException(404, "This room has no such recording.")
        return found

    @router.get("/rooms", response_model_exclude_none=True)
    async def list_rooms() -> list[RoomStatus]:
        """The rooms that somebody is in."""
        return rooms.statuses()

    @router.get("/rooms/{room}", response_model_exclude_none=True)
    async def read_room(room: RoomName) -> RoomStatus:
        """One room, even if it is empty."""
        return rooms.status(room)

    @router.patch("/rooms/{room}", response_model_exclude_none=True, responses=failures(400, 409))
    async def change_room(room: RoomName, change: RoomChange) -> RoomStatus:
        """Set the person's height, which is remembered, or start or stop a recording."""
        try:
            if change.height_m is not None:
                rooms.choose(room, height_m=change.height_m)
            if change.recording is not None:
                rooms.record(room, change.recording)
        except (ProtocolError, OSError) as error:
            raise HTTPException(409, str(error)) from None
        return rooms.status(room)

    @router.put("/rooms/{room}/outputs", response_model_exclude_none=True, responses=failures(400, 403))
    async def set_outputs(room: RoomName, outputs: Outputs, request: Request) -> RoomStatus:
        """Choose where else the room's poses go. This is remembered."""
        if not caller_of(request).is_here:
            raise HTTPException(403, "Only the computer that runs Posewire may choose where poses are sent.")
        try:
            for _, choice in outputs:
                if choice and choice.address:
                    split_address(choice.address, 1)
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        rooms.choose(room, outputs=outputs)
        return rooms.status(room)

    @router.get("/recordings")
    async def list_recordings() -> list[Recording]:
        """Every room's, the newest first."""
        return await asyncio.to_thread(rooms.recordings.all)

    @router.get("/rooms/{room}/recordings/{recording_id}.bvh", response_class=Response, responses=failures(404, 409))
    async def download_recording(room: RoomName, recording_id: RecordingId) -> Response:
        """As BVH, even while it is still being made."""
        recording_in(room, recording_id)
        try:
            text = await rooms.recordings.as_bvh(recording_id)
        except InputError as error:
            raise HTTPException(409, f"The recording cannot be converted: {error}.") from None
        disposition = f'attachment; filename="{room}-{recording_id}.bvh"'
        return Response(text, media_type="application/octet-stream", headers={"Content-Disposition": disposition})

    @router.delete("/rooms/{room}/recordings/{recording_id}", status_code=204, responses=failures(404, 409))
    async def delete_recording(room: RoomName, recording_id: RecordingId) -> None:
        """For good."""
        recording_in(room, recording_id)
        if (running := rooms.status(room).recording) and running.id == recording_id:
            raise HTTPException(409, "This recording is still being made; stop it first.")
        rooms.recordings.delete(recording_id)

    return router
