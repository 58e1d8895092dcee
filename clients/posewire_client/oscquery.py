"""As much of an OSCQuery server as VRChat needs: it says which poses we would like, and receives them."""

import json
import secrets
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from ipaddress import IPv4Address
from socketserver import BaseServer, TCPServer, UDPServer
from typing import Any

from pythonosc.osc_packet import OscPacket, ParseError
from zeroconf import ServiceInfo

OSC_SERVICE = "_osc._udp.local."
QUERY_SERVICE = "_oscjson._tcp.local."
# A firewall's rule can name these. Each room that sends to VRChat takes the first that is free.
USUAL_PORTS = range(8444, 8452)
_ANY_PORT = 0
_STOP_POLL_S = 0.1

# OSCQuery's values of ACCESS, and the type tags of a position followed by Euler angles.
_NO_VALUE = 0
_WRITE_ONLY = 2
_POSE_TYPE = "ffffff"


class OscQueryServer:
    """Listens on the IP address `host`, and ignores every sender but those that `is_peer` accepts.

    `on_message` is called on another thread, with one of the `wanted` OSC addresses and its values.
    """

    def __init__(
        self,
        host: IPv4Address,
        is_peer: Callable[[IPv4Address], bool],
        wanted: Sequence[str],
        on_message: Callable[[str, Sequence[object]], None],
    ) -> None:
        self.host = host
        self._is_peer = is_peer
        self._wanted = wanted
        self._on_message = on_message
        # VRChat keeps the first address that it hears for a name, so each server has a new name.
        self._name = f"Posewire-{secrets.token_hex(3)}"

        self._osc = _on_a_free_port(lambda port: UDPServer((str(host), port), self._receive_osc))
        try:
            self._http = _on_a_free_port(lambda port: _HttpServer((str(host), port), self._answer_http))
        except OSError:
            self._osc.server_close()
            raise
        self.osc_port = self._osc.server_address[1]
        self.http_port = self._http.server_address[1]
        self.services = [self._service(OSC_SERVICE, self.osc_port), self._service(QUERY_SERVICE, self.http_port)]
        for server in (self._osc, self._http):
            threading.Thread(target=server.serve_forever, args=(_STOP_POLL_S,), daemon=True).start()

    def close(self) -> None:
        for server in (self._osc, self._http):
            server.shutdown()
            server.server_close()

    def _service(self, service_type: str, port: int) -> ServiceInfo:
        """With one address only: VRChat uses the first, whether or not it can reach it."""
        return ServiceInfo(
            service_type,
            f"{self._name}.{service_type}",
            port,
            properties={"txtvers": "1"},
            server=f"{self._name}.local.",
            addresses=[self.host.packed],
        )

    def _receive_osc(self, request: tuple[bytes, object], sender: tuple[str, int], _: BaseServer) -> Any:
        if not self._is_peer(IPv4Address(sender[0])):
            return
        with suppress(ParseError, ValueError, RecursionError):
            for timed in OscPacket(request[0]).messages:
                if timed.message.address in self._wanted:
                    self._on_message(timed.message.address, timed.message.params)

    def _answer_http(self, connection: object, sender: tuple[str, int], server: BaseServer) -> Any:
        """Somebody else's VRChat gets no answer, and so never sends us its wearer's poses."""
        if self._is_peer(IPv4Address(sender[0])):
            with suppress(OSError):
                _QueryHandler(self._describe, connection, sender, server)

    def _describe(self, url: str) -> dict[str, Any] | None:
        path, _, query = url.partition("?")
        if not query.startswith("HOST_INFO"):
            return self._node(path.rstrip("/"))
        return {
            "NAME": self._name,
            "EXTENSIONS": {"ACCESS": True},
            "OSC_IP": str(self.host),
            "OSC_PORT": self.osc_port,
            "OSC_TRANSPORT": "UDP",
        }

    def _node(self, path: str) -> dict[str, Any] | None:
        """The part of the tree of wanted addresses that begins at `path`."""
        if path in self._wanted:
            return {"FULL_PATH": path, "ACCESS": _WRITE_ONLY, "TYPE": _POSE_TYPE}
        prefix = f"{path}/"
        below = [address.removeprefix(prefix) for address in self._wanted if address.startswith(prefix)]
        if not below:
            return None
        children = sorted({address.split("/")[0] for address in below})
        contents = {child: self._node(prefix + child) for child in children}
        return {"FULL_PATH": path or "/", "ACCESS": _NO_VALUE, "CONTENTS": contents}


def _on_a_free_port(bind: Callable[[int], TCPServer]) -> TCPServer:
    for port in USUAL_PORTS:
        with suppress(OSError):
            return bind(port)
    return bind(_ANY_PORT)


class _HttpServer(TCPServer):
    # Or a port could not be used again for a minute. On Windows it can, and this option would share a busy port.
    allow_reuse_address = sys.platform != "win32"


class _QueryHandler(BaseHTTPRequestHandler):
    timeout = 2  # seconds, for a peer that connects and says nothing

    def __init__(self, describe: Callable[[str], dict[str, Any] | None], *connection: Any) -> None:
        self._describe = describe
        super().__init__(*connection)

    def do_GET(self) -> None:
        answer = self._describe(self.path)
        body = json.dumps(answer).encode()
        self.send_response(HTTPStatus.OK if answer else HTTPStatus.NOT_FOUND)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
