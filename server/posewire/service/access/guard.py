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

_HOST_HEADER = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.-]+))(?::\d{1,5})?")

# Who may use which route. A route is a method and a path, and a socket's method is WS. The rest are the owner's alone.
_FOR_ANYBODY = re.compile(r"GET /(pair|certificate\.crt|assets/[\w.-]+)|POST /pair")
_FOR_ANY_TOKEN = re.compile(r"GET /(me|health|phone|headset)|POST /me/room")
_FOR_THE_ROOMS_TOKEN = re.compile(
    r"(?:WS /ws|(?:GET|PATCH) /rooms)/(?P<room>[^/]+)(?:|/camera|/viewer|/recordings/[\w-]+\.bvh)"
)
_REDIRECTS_WHEN_UNPAIRED = {"GET /": "/pair", "GET /headset": "/pair", "GET /phone": "/pair?to=phone"}


@dataclass(frozen=True)
class Caller:
    is_here: bool  # came in by the owner's own listener
    device: PairedDevice | None = None

    @property
    def is_owner(self) -> bool:
        return self.is_here or (self.device is not None and self.device.room == EVERY_ROOM)


def caller_of(connection: HTTPConnection) -> Caller:
    return connection.scope["caller"]


def bearer_token_of(connection: HTTPConnection) -> str | None:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def token_of(connection: HTTPConnection) -> str | None:
    """A program's, or else a browser's. It has not been checked."""
    bearer_token = bearer_token_of(connection)
    return connection.cookies.get(COOKIE) if bearer_token is None else bearer_token


class Guard:
    """ASGI middleware, one for each listener. Everybody who reaches a listener that `is_trusted` is the owner."""

    def __init__(self, app: ASGIApp, tokens: Tokens, is_trusted: bool, is_our_host: Callable[[str], bool]) -> None:
        self._app = app
        self._tokens = tokens
        self._is_trusted = is_trusted
        self._is_our_host = is_our_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        refusal = (
            self._check_host(request)
            or _check_origin(request)
            or self._authenticate(request)
            or _authorise(request)
            or _check_size(request)
        )
        await (refusal or self._app)(scope, receive, send)

    def _check_host(self, request: HTTPConnection) -> Response | None:
        """Against DNS rebinding, in which a stranger's name is pointed at this computer."""
        host = _HOST_HEADER.fullmatch(request.headers.get("host", "").lower())
        if host and self._is_our_host(host["ipv6"] or host["name"]):
            return None
        return _refuse(403, "The Host header must name this computer. Use its own address, or set --public-url.")

    def _authenticate(self, request: HTTPConnection) -> Response | None:
        """Find out who is calling, for `caller_of`."""
        token = None if self._is_trusted else token_of(request)
        try:
            device = self._tokens.check(token) if token else None
        except OSError as error:  # not 401, on which a page would give up a token that is still good
            return _refuse(503, f"The server cannot read its paired devices ({error.strerror}). Check its disk.")
        request.scope["caller"] = Caller(self._is_trusted, device)
        return None


def _check_origin(request: HTTPConnection) -> Response | None:
    """Against pages of other sites. Programs send no Origin."""
    scheme = "https" if request.scope["scheme"] in ("https", "wss") else "http"
    own_origin = f"{scheme}://{request.headers['host'].lower()}"
    if request.headers.get("origin", own_origin).lower() == own_origin:
        return None
    return _refuse(403, "Pages from other origins may not use this server. Open it by its own address.")


def _authorise(request: HTTPConnection) -> Response | None:
    caller = caller_of(request)
    route = f"{request.scope.get('method', 'WS')} {request.scope['path']}"
    if caller.is_owner or _FOR_ANYBODY.fullmatch(route):
        return None

    if caller.device is None:
        if route in _REDIRECTS_WHEN_UNPAIRED:
            return RedirectResponse(_REDIRECTS_WHEN_UNPAIRED[route])
        return _refuse(401, "This device is not paired, or no longer is. Pair it with a code from the computer.")

    if route == "GET /":
        return RedirectResponse("/headset")
    room_route = _FOR_THE_ROOMS_TOKEN.fullmatch(route)
    if _FOR_ANY_TOKEN.fullmatch(route) or (room_route and room_route["room"] == caller.device.room):
        return None
    return _refuse(403, f"This device is paired with the room {caller.device.room}, and may use only that.")


def _check_size(request: HTTPConnection) -> Response | None:
    if request.scope["path"].startswith("/evaluate"):
        return None
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return _refuse(413, f"A request's body must state its length, and be at most {MAX_BODY_BYTES} bytes.")
    return None


def _refuse(status: int, reason: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": reason}, status, headers)
