"""The addresses for pairing. The guard has already decided who may call each."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from posewire.service.access.addresses import Addresses
from posewire.service.access.certificate import AUTHORITY_FILE
from posewire.service.access.guard import COOKIE, caller_of
from posewire.service.access.invitations import Invitations
from posewire.service.access.tokens import Tokens
from posewire.service.problems import failures
from posewire.service.room_routes import RoomName
from posewire_protocol.api.access import Claim, Identity, Invitation, PairedDevice, Pass
from posewire_protocol.errors import ProtocolError

_COOKIE_LASTS_S = 400 * 86_400  # the longest that browsers allow; each visit renews it


def create_router(state_dir: Path, tokens: Tokens, addresses: Addresses) -> APIRouter:
    router, invitations = APIRouter(tags=["Pairing"]), Invitations(state_dir)

    @router.post("/rooms/{room}/invitation", responses=failures(409))
    def invite(room: RoomName) -> Invitation:
        """A QR code for the phone, and a code for the headset."""
        if not addresses.urls:
            raise HTTPException(409, "The server was started with --no-lan, so phones and headsets cannot reach it.")
        return invitations.invite(room, addresses.urls)

    @router.post("/pair", responses=failures(400, 403, 429))
    def pair(claim: Claim, request: Request, response: Response) -> Pass:
        """Trade an invitation for a token."""
        try:
            room = invitations.claim(claim.secret)
        except ProtocolError as error:
            raise HTTPException(429 if error.code == "too_many_guesses" else 403, str(error)) from None
        token = tokens.issue(room, "".join(filter(str.isprintable, claim.name)).strip() or "A device")
        _set_cookie(request, response, token)
        return Pass(room=room, token=token)

    @router.get("/me", response_model_exclude_none=True)
    async def me(request: Request, response: Response) -> Identity:
        """Who the server takes the caller for."""
        caller = caller_of(request)
        if caller.device and COOKIE in request.cookies:
            _set_cookie(request, response, request.cookies[COOKIE])
        return Identity(
            owner=caller.is_owner, room=caller.device.room if caller.device and not caller.is_owner else None
        )

    @router.get("/devices")
    def devices() -> list[PairedDevice]:
        """Everything that holds a token."""
        return tokens.devices()

    @router.delete("/devices/{device_id}", status_code=204, responses=failures(404))
    def revoke(device_id: str) -> None:
        """End a token, the sockets that it opened, and the room's codes, with which the device could pair again."""
        device = next((device for device in tokens.devices() if device.id == device_id), None)
        if device is None:
            raise HTTPException(404, "No paired device has that id.")
        invitations.cancel(device.room)
        tokens.revoke(device)

    @router.get("/certificate.crt", response_class=FileResponse, responses=failures(404))
    def certificate() -> FileResponse:
        """The authority behind the HTTPS certificate, for a device or program to trust."""
        if not (state_dir / AUTHORITY_FILE).exists():
            raise HTTPException(404, "The server was started with --no-lan, so it has no certificate.")
        return FileResponse(state_dir / AUTHORITY_FILE, media_type="application/x-x509-ca-cert")

    return router


def _set_cookie(request: Request, response: Response, token: str) -> None:
    is_secure = request.scope["scheme"] == "https"
    response.set_cookie(COOKIE, token, _COOKIE_LASTS_S, secure=is_secure, httponly=True, samesite="lax")
    response.headers["Cache-Control"] = "no-store"
