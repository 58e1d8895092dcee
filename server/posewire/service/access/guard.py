"""The check in front of every request. Trust follows the listener, never the peer's address or a forwarded header.

Any page in the owner's browser can reach loopback, so Host and Origin are checked even there.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from posewire.service.access.tokens import EVERY_ROOM, Tokens
from posewire_protocol.api.access import PairedDevice

COOKIE = "posewire"
MAX_BODY_BYTES = 2**16  # except for /evaluate, which has limits of its own

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.-]+))(?::\d{1,5})?")
# What is not named here is the owner's alone. Requests are written as a method and a path; a socket's method is WS.
_OPEN = re.compile(r"GET /(pair|certificate\.crt|assets/[\w.-]+)|POST /pair")
_ANY_TOKEN = re.compile(r"GET /(me|health|phone|headset)")
_ROOMS_TOKEN = re.compile(
    r"(?:WS /ws|(?:GET|PATCH) /rooms)/(?P<room>[^/]+)(?:|/camera|/viewer|/recordings/[\w-]+\.bvh)"
)
_PAIRING_PAGE = {"GET /": "/pair", "GET /headset": "/pair", "GET /phone": "/pair?to=phone"}


@dataclass(frozen=True)
class Caller:
    is_here: bool  # came in by the owner's own listener
    device: PairedDevice | None = None

    @property
    def is_owner(self) -> bool:
        return self.is_here or (self.device is not None and self.device.room == EVERY_ROOM)


def caller_of(connection: HTTPConnection) -> Caller:
    return connection.scope["caller"]


class Guard:
    """One for each listener."""

    def __init__(self, app: ASGIApp, tokens: Tokens, is_trusted: bool, is_our_host: Callable[[str], bool]) -> None:
        self._app, self._tokens, self._is_trusted, self._is_our_host = app, tokens, is_trusted, is_our_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        refusal = self._check_site(request) or self._check_token(request) or _check_size(request)
        await (refusal or self._app)(scope, receive, send)

    def _check_site(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "").lower()
        parts = _HOST.fullmatch(host)
        if not parts or not self._is_our_host(parts["v6"] or parts["name"]):  # a name pointed at us: DNS rebinding
            return _refuse(403, "The Host header must name this computer. Use its own address, or set --public-url.")
        ours = f"{'https' if request.scope['scheme'] in ('https', 'wss') else 'http'}://{host}"
        if request.headers.get("origin", ours).lower() != ours:  # programs send none; browsers always do
            return _refuse(403, "Pages from other origins may not use this server. Open it by its own address.")
        return None

    def _check_token(self, request: HTTPConnection) -> Response | None:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = bearer.strip() if scheme.lower() == "bearer" else request.cookies.get(COOKIE)
        device = self._tokens.check(token) if token and not self._is_trusted else None
        request.scope["caller"] = caller = Caller(self._is_trusted, device)
        asked = f"{request.scope.get('method', 'WS')} {request.scope['path']}"
        if caller.is_owner or _OPEN.fullmatch(asked):
            return None
        if device is None:
            if asked in _PAIRING_PAGE:
                return RedirectResponse(_PAIRING_PAGE[asked])
            return _refuse(401, "This device is not paired, or no longer is. Pair it with a code from the computer.")
        if asked == "GET /":
            return RedirectResponse("/headset")
        if _ANY_TOKEN.fullmatch(asked) or ((match := _ROOMS_TOKEN.fullmatch(asked)) and match["room"] == device.room):
            return None
        return _refuse(403, f"This device is paired with the room {device.room}, and may use only that.")


def _check_size(request: HTTPConnection) -> Response | None:
    if request.scope["path"].startswith("/evaluate"):
        return None
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return _refuse(413, f"A request's body must state its length, and be at most {MAX_BODY_BYTES} bytes.")
    return None


def _refuse(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
