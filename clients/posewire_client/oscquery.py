"""As much of OSCQuery as VRChat needs: find its OSC port by mDNS, and tell it which addresses we would like to hear."""

import ipaddress
import json
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, TCPServer, UDPServer
from typing import Any

import ifaddr
from pythonosc.osc_packet import OscPacket, ParseError
from zeroconf import IPVersion, ServiceBrowser, ServiceInfo, ServiceStateChange, Zeroconf

_OSC, _QUERY = "_osc._udp.local.", "_oscjson._tcp.local."
_VRCHAT, _HERE = "VRChat-Client", "127.0.0.1"
_WRITE_ONLY = 2

Targets = list[tuple[str, int]]


class OscQuery:
    """It uses only the interfaces that face `peer`, or all if that is None. Callbacks come on other threads.

    `on_message` gets a source, one of the `wanted` addresses, and its values. `on_found` gets the VRChats on this
    computer and those elsewhere, whenever they change.
    """

    def __init__(
        self,
        peer: str | None,
        wanted: Sequence[str],
        on_message: Callable[[str, str, Sequence[object]], None],
        on_found: Callable[[Targets, Targets], None] | None,
    ) -> None:
        self._name, self._wanted = f"Posewire-{secrets.token_hex(3)}", wanted
        self._on_message, self._on_found = on_message, on_found
        own = [ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
        own_networks = {str(ip.ip): ipaddress.ip_interface(f"{ip.ip}/{ip.network_prefix}").network for ip in own}
        self._own = list(own_networks)
        facing = [ip for ip, network in own_networks.items() if peer and ipaddress.ip_address(peer) in network]
        self._found: dict[str, tuple[str, int]] = {}
        self._servers: list[TCPServer] = []
        # On a thread of its own: left to itself it joins the caller's event loop, which our calls then block.
        self._zeroconf = Zeroconf(facing or self._own, ip_version=IPVersion.V4Only, use_asyncio=False)
        if on_found:
            ServiceBrowser(self._zeroconf, _OSC, handlers=[self._changed])
        if wanted:
            self._advertise(facing[0] if facing else "0.0.0.0", facing or sorted(self._own, key=_HERE.__eq__))

    def close(self) -> None:
        self._zeroconf.close()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def _changed(self, zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange) -> None:
        if not name.startswith(_VRCHAT) or self._on_found is None:
            return
        self._found.pop(name, None)
        info = None if state_change is ServiceStateChange.Removed else zeroconf.get_service_info(service_type, name)
        if info and info.port and (hosts := info.parsed_addresses(IPVersion.V4Only)):
            self._found[name] = _HERE if set(hosts) & set(self._own) else hosts[0], info.port
        targets = set(self._found.values())
        self._on_found(*([t for t in sorted(targets) if (t[0] == _HERE) == is_here] for is_here in (True, False)))

    def _advertise(self, bind: str, addresses: list[str]) -> None:
        query = self

        class Datagram(BaseRequestHandler):
            def handle(self) -> None:
                source = _HERE if self.client_address[0] in query._own else self.client_address[0]
                with suppress(ParseError, ValueError, RecursionError):
                    for timed in OscPacket(self.request[0]).messages:
                        if timed.message.address in query._wanted:
                            query._on_message(source, timed.message.address, timed.message.params)

        class Question(BaseHTTPRequestHandler):
            timeout = 2

            def do_GET(self) -> None:
                answer = query._describe(self.path, self.connection.getsockname()[0])
                body = json.dumps(answer).encode()
                self.send_response(200 if answer else 404)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._servers = [UDPServer((bind, 0), Datagram), TCPServer((bind, 0), Question)]
        for server, kind in zip(self._servers, (_OSC, _QUERY), strict=True):
            threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
            port, host = server.server_address[1], f"{self._name}.local."
            info = ServiceInfo(
                kind, f"{self._name}.{kind}", port, 0, 0, {"txtvers": "1"}, host, parsed_addresses=addresses
            )
            self._zeroconf.register_service(info, cooperating_responders=True)  # the name is random, so needs no probe

    def _describe(self, path: str, own_address: str) -> dict[str, Any] | None:
        path, _, question = path.partition("?")
        if question.startswith("HOST_INFO"):
            osc = {"OSC_IP": own_address, "OSC_PORT": self._servers[0].server_address[1], "OSC_TRANSPORT": "UDP"}
            return {"NAME": self._name, "EXTENSIONS": {"ACCESS": True}} | osc
        return self._node(path.rstrip("/"))

    def _node(self, path: str) -> dict[str, Any] | None:
        if path in self._wanted:
            return {"FULL_PATH": path, "ACCESS": _WRITE_ONLY, "TYPE": "ffffff"}
        names = {address[len(path) + 1 :].split("/")[0] for address in self._wanted if address.startswith(f"{path}/")}
        contents = {name: self._node(f"{path}/{name}") for name in sorted(names)}
        return {"FULL_PATH": path or "/", "ACCESS": 0, "CONTENTS": contents} if names else None
