"""The compose stack without Docker: the real proxy and its configuration, real replicas, and a stand-in resolver."""

import os
import socket
import socketserver
import struct
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import yaml

from helpers.server import Server, eventually, posewire, running_server

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
HOSTS = ("127.0.0.2", "127.0.0.3")


class _Resolver(socketserver.BaseRequestHandler):
    """Answers every question for addresses with HOSTS, as Docker's does for a service's name."""

    def handle(self):
        query, udp = self.request
        question = query[12 : query.index(0, 12) + 5]
        hosts = HOSTS if question[-4:-2] == b"\0\1" else ()
        records = b"".join(struct.pack("!HHHIH", 0xC00C, 1, 1, 5, 4) + socket.inet_aton(host) for host in hosts)
        udp.sendto(
            query[:2] + struct.pack("!5H", 0x8180, 1, len(hosts), 0, 0) + question + records, self.client_address
        )


@dataclass
class Stack:
    proxy: Server
    replicas: list
    start_replica: object

    def home_of(self, room):
        """The index of the replica on which the room has somebody in it."""
        alive = {i: replica for i, replica in enumerate(self.replicas) if replica.process.poll() is None}
        (home,) = eventually(lambda: [i for i, one in alive.items() if one.get(f"/rooms/{room}").json()["members"]])
        return home


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


@contextmanager
def running_stack(haproxy, state_dir):
    port, lan_port = _free_ports()
    with ExitStack() as stack:
        announced = posewire("announce", "--public-url", "127.0.0.1", "--lan-port", lan_port, "--state-dir", state_dir)
        assert announced.returncode == 0, announced.stderr

        def start_replica(index):
            flags, host = COMPOSE["services"]["replica"]["command"][3:], HOSTS[index]
            places = ["--host", host, "--port", port, "--lan-host", host, "--lan-port", lan_port]
            return stack.enter_context(running_server(*flags, *places, "--state-dir", state_dir, lan=True))

        replicas = [start_replica(index) for index in range(len(HOSTS))]
        resolver = stack.enter_context(socketserver.UDPServer(("127.0.0.1", 0), _Resolver))
        threading.Thread(target=resolver.serve_forever, args=(0.1,), daemon=True).start()
        stack.callback(resolver.shutdown)
        settings = {"DNS": "{}:{}".format(*resolver.server_address), "STATE_DIR": state_dir, "PORT": port}
        settings |= {"HOST": "127.0.0.1", "LAN_HOST": "127.0.0.1", "LAN_PORT": lan_port}
        environment = os.environ | {f"POSEWIRE_{name}": str(value) for name, value in settings.items()}
        process = stack.enter_context(
            subprocess.Popen([haproxy, "-db", "-f", ROOT / "deploy/haproxy.cfg"], env=environment)
        )
        stack.callback(process.terminate)
        proxy = replace(replicas[0], url=f"http://127.0.0.1:{port}", process=process)

        def reaches_both():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                answers = [proxy.get("/metrics").text for _ in range(4)]
                starts = {line for text in answers for line in text.splitlines() if line.startswith("process_start")}
                return len(starts) == len(HOSTS)

        eventually(reaches_both)
        yield Stack(proxy, replicas, start_replica)
