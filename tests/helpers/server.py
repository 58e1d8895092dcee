"""A real server in a process of its own, and raw sockets to it."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import msgpack
from websockets.sync.client import connect

from posewire_client.connection import tls_context

POSEWIRE = [sys.executable, "-m", "posewire"]
PATIENCE_S = 60


def posewire(*arguments, env=None):
    command = [*POSEWIRE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=600)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return result


def run_to_end(coroutine):
    """On a thread of its own, since Playwright keeps an event loop running on this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, asyncio.wait_for(coroutine, PATIENCE_S)).result()


class Socket:
    """Speaks the protocol with nothing but msgpack, as a stranger's client would."""

    def __init__(self, raw):
        self.raw = raw

    def send(self, **fields):
        self.raw.send(msgpack.packb(fields))

    def receive(self):
        return msgpack.unpackb(self.raw.recv(PATIENCE_S))

    def ask(self, **fields):
        self.send(**fields)
        return self.receive()

    def has_received(self, **wanted):
        """Reads what has arrived, up to a message with these fields."""
        with suppress(TimeoutError):
            while True:
                if wanted.items() <= msgpack.unpackb(self.raw.recv(0)).items():
                    return True
        return False

    def until(self, **wanted):
        while not wanted.items() <= (message := self.receive()).items():
            pass
        return message


@dataclass
class Server:
    """Requests go to the owner's listener, or with `lan=True` to the HTTPS one."""

    url: str
    lan_url: str | None
    log: Path
    state_dir: Path
    process: subprocess.Popen | None = None

    def tls(self):
        return tls_context(self.state_dir / "certificate.crt")

    def request(self, method, path, *, lan=False, token=None, headers=None, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        url, verify = (self.lan_url, self.tls()) if lan else (self.url, False)
        options = {"timeout": PATIENCE_S} | options
        return httpx.request(method, url + path, headers=headers, verify=verify, trust_env=False, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def status(self, room):
        return self.get(f"/rooms/{room}").json()

    def change(self, room, **fields):
        answer = self.request("PATCH", f"/rooms/{room}", json=fields)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def pair(self, room, name="A test"):
        code = self.request("POST", f"/rooms/{room}/invitation").json()["code"]
        return self.request("POST", "/pair", lan=True, json={"secret": code, "name": name}).json()["token"]

    @contextmanager
    def socket(self, room, role, *, options=None, greet=True, lan=False, token=None, **hello):
        options = dict(options or {}, additional_headers={"Authorization": f"Bearer {token}"} if token else {})
        url = (self.lan_url if lan else self.url).replace("http", "ws")
        with connect(
            f"{url}/ws/{room}/{role}", proxy=None, ssl=self.tls() if url.startswith("wss") else None, **options
        ) as raw:
            socket = Socket(raw)
            if greet:
                socket.send(**{"type": "hello", "version": 1} | hello)
            yield socket


@contextmanager
def running_server(*options, env=None, lan=False, launcher=()):
    """`launcher` is a command that runs the rest of its arguments in its own process, as `env` does."""
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as output:
        log, state_dir = Path(output.name), Path(folder) / "state"
        if "--state-dir" in options:
            state_dir = Path(options[options.index("--state-dir") + 1])
        listeners = ["--lan-host", "127.0.0.1", "--lan-port", 0] if lan else ["--no-lan"]
        command = [*POSEWIRE, "serve", *map(str, ["--port", 0, "--state-dir", state_dir, *listeners, *options])]
        process = subprocess.Popen([*launcher, *command], stdout=output, stderr=output, env=os.environ | (env or {}))
        try:
            eventually(lambda: "http://" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            url, lan_url = (re.search(rf"{scheme}://[^\s;]+", log.read_text()) for scheme in ("http", "https"))
            server = Server(url[0], lan_url and lan_url[0], log, state_dir, process)
            assert server.get("/health").status_code in (200, 401)
            yield server
        finally:
            process.terminate()
            process.wait(PATIENCE_S)
        assert "Traceback" not in log.read_text(), log.read_text()
