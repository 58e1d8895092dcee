"""The addresses for pairing. The guard has already decided who may call each."""

import secrets
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from posewire.service.access.addresses import Addresses
from posewire.service.access.certificate import AUTHORITY_FILE
from posewire.service.access.guard import COOKIE, bearer_token_of, caller_of, token_of
from posewire.service.access.invitations import Invitations
from posewire.service.access.tokens import EVERY_ROOM, Tokens
from posewire.service.problems import failures
from posewire.service.room_routes import RoomName
from posewire_protocol.api.access import (
    UNNAMED_DEVICE,
    Identity,
    Invitation,
    NewOwnRoom,
    PairedDevice,
    Pairing,
    PairingRequest,
)
from posewire_protocol.errors import ProtocolError
from posewire_protocol.messages import DEFAULT_ROOM

_COOKIE_LIFETIME_S = 400 * 86_400  # the longest that browsers allow; each visit renews it
_OWN_ROOM_BYTES = 5  # in its name: too many for a device to land in somebody else's room by trying


def create_router(state_dir: Path, tokens: Tokens, addresses: Addresses, start_room: str) -> APIRouter:
    """`start_room` is the one that the dashboard opens on."""
    router = APIRouter(tags=["Pairing"])
    invitations = Invitations(state_dir)

    @router.post("/rooms/{room}/invitation", responses=failures(409, 507))
    def invite(room: RoomName) -> Invitation:
        """A QR code for the phone, and a code for the headset. Each works once, so ask again for the next."""
        if not addresses.urls:
            raise HTTPException(409, "The server was started with --no-lan, so phones and headsets cannot reach it.")
        return invitations.invite(room, addresses.urls)

    @router.post("/pair", responses=failures(400, 403, 429, 507))
    def pair(body: PairingRequest, request: Request, response: Response) -> Pairing:
        """Trade a code for a token. A device that is paired already stays one device."""
        try:
            room = invitations.claim(body.secret)
        except ProtocolError as error:
            raise HTTPException(429 if error.code == "too_many_guesses" else 403, str(error)) from None
        name = "".join(filter(str.isprintable, body.name)).strip() or UNNAMED_DEVICE
        token = _token_for(request, room, name, tokens)
        _set_cookie(request, response, token)
        return Pairing(room=room, token=token)

    @router.get("/me", response_model_exclude_none=True)
    async def me(request: Request, response: Response) -> Identity:
        """Who the server takes the caller for."""
        caller = caller_of(request)
        if caller.device and COOKIE in request.cookies:
            _set_cookie(request, response, request.cookies[COOKIE])
        if caller.device and not caller.is_owner:
            return Identity(owner=False, room=caller.device.room)
        return Identity(owner=True, start_room=None if start_room == DEFAULT_ROOM else start_room)

    @router.post("/me/room", responses=failures(507))
    def move_to_own_room(request: Request) -> NewOwnRoom:
        """Name a new room. A paired device's token opens that room from now on, and no longer its old one."""
        caller = caller_of(request)
        room = f"own-{secrets.token_hex(_OWN_ROOM_BYTES)}"
        if caller.device and not caller.is_owner:
            tokens.move(caller.device, room)
        return NewOwnRoom(room=room)

    @router.get("/devices")
    def devices() -> list[PairedDevice]:
        """Everything that holds a token."""
        return tokens.devices()

    @router.delete("/devices/{device_id}", status_code=204, responses=failures(404, 507))
    def revoke(device_id: str) -> None:
        """End a token, the sockets that it opened, and the room's codes, with which the device could pair again."""
        device = next((device for device in tokens.devices() if device.id == device_id), None)
        if device is None:
            raise HTTPException(404, "No paired device has that id.")
        try:
            invitations.cancel(device.room)
        finally:  # whatever the disk does to the codes, the token must go
            tokens.revoke(device)

    @router.get("/certificate.crt", response_class=FileResponse, responses=failures(404))
    def certificate() -> FileResponse:
        """The authority behind the HTTPS certificate, for a device or program to trust."""
        if not (state_dir / AUTHORITY_FILE).exists():
            raise HTTPException(404, "The server has no certificate: it was started with --no-lan, or on a full disk.")
        return FileResponse(state_dir / AUTHORITY_FILE, media_type="application/x-x509-ca-cert")

    return router


def _token_for(request: Request, room: str, name: str, tokens: Tokens) -> str:
    """The caller's own token if it opens this room, and otherwise a new one that takes its place."""
    old_token = token_of(request)
    device = tokens.check(old_token) if old_token else None
    if old_token and device and device.room == room:
        return old_token

    token = tokens.issue(room, name)
    if device:
        is_pairing_another = device.room == EVERY_ROOM and bearer_token_of(request) is not None  # the owner's program
        if not is_pairing_another:
            tokens.revoke(device)
    return token


def _set_cookie(request: Request, response: Response, token: str) -> None:
    is_secure = request.scope["scheme"] == "https"
    response.set_cookie(COOKIE, token, _COOKIE_LIFETIME_S, secure=is_secure, httponly=True, samesite="lax")
    response.headers["Cache-Control"] = "no-store"
