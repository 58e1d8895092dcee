"""One output of one room, from being switched on until it is closed.

Names are looked up, and sockets opened and closed, off the event loop.
"""

import asyncio
import os
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from posewire.tracking.pose import Pose
from posewire_client.osc import THIS_COMPUTER, Endpoint, OscSender, parse_address
from posewire_protocol.api.outputs import OutputStatus
from posewire_protocol.arrays import Array
from posewire_protocol.errors import PosewireError

# In a container, loopback is the container's own. This variable then names the computer that runs it.
_CONTAINER_HOST_VARIABLE = "POSEWIRE_CONTAINER_HOST"
_STARTING = "Starting"
_RETRY_S = 10.0  # after a failure to open: a sleeping device's name resolves again once it wakes

# One thread, so that a sender has given up its ports before its successor opens.
_OPENER = ThreadPoolExecutor(1, "outputs")
# Who last sent to each target. Two rooms' packets at one program would make one avatar jump between two bodies.
_LAST_TO_SEND: "WeakValueDictionary[Endpoint, RunningOutput[OscSender]]" = WeakValueDictionary()

SenderT = TypeVar("SenderT", bound=OscSender, covariant=True)


def container_host() -> str | None:
    return os.environ.get(_CONTAINER_HOST_VARIABLE)


def outside_any_container(address: str, usual_port: int) -> str:
    """The same address, unless it means this computer and we are in a container."""
    host, port = parse_address(address, usual_port)
    if host.lower() in (THIS_COMPUTER, "localhost"):
        host = container_host() or host
    return f"{host}:{port}"


class RunningOutput(ABC, Generic[SenderT]):
    def __init__(self, room_name: str) -> None:
        self.room_name = room_name
        self.sender: SenderT | None = None  # None until it has opened, and after `close`
        self._failure: str | None = None  # why it could not be opened
        self._is_closed = False
        self._loop = asyncio.get_running_loop()
        self._open()

    def close(self) -> None:
        self._is_closed = True
        self.sender = None
        _OPENER.submit(self._close_sender)

    def summary(self) -> str:
        """Its address or its trouble."""
        return self._trouble() or (str(self.sender.target) if self.sender else _STARTING)

    def status(self) -> OutputStatus:
        is_sending = self.sender is not None and self.sender.is_sending
        if trouble := self._trouble():
            return OutputStatus(sending=is_sending, trouble=True, message=trouble)
        if self.sender is None:
            return OutputStatus(sending=False, message=_STARTING)
        if is_sending:
            return OutputStatus(sending=True, message=f"Packets are going to {self.sender.target}")
        return OutputStatus(sending=False, message=f"Nobody is tracked, so no packets go to {self.sender.target}")

    @abstractmethod
    def _create_sender(self) -> SenderT:
        """Called off the event loop."""

    def _send(self, root: Array, pose: Pose) -> None:
        if self.sender is None:
            return
        target = self.sender.target
        if self._rival(target) is None:
            _LAST_TO_SEND[target] = self
            self.sender.send(root, pose.rotations, pose.offsets)

    def _trouble(self) -> str | None:
        if self.sender is None:
            return self._failure
        target = self.sender.target
        if rival := self._rival(target):
            return f"The room {rival.room_name} is sending to {target}; switch that off, or give another address"
        return self.sender.trouble

    def _rival(self, target: Endpoint) -> "RunningOutput[OscSender] | None":
        """Another room's output that is sending to `target`, which it keeps until it stops."""
        last = _LAST_TO_SEND.get(target)
        if last is None or last.room_name == self.room_name or last.sender is None:
            return None
        return last if last.sender.is_sending and last.sender.target == target else None

    def _open(self) -> None:
        if not self._is_closed:
            self._opening = _OPENER.submit(self._create_sender)
            asyncio.wrap_future(self._opening).add_done_callback(self._take_sender)

    def _take_sender(self, opening: asyncio.Future[SenderT]) -> None:
        try:
            sender = opening.result()
        except (PosewireError, OSError) as error:
            self._failure = str(error)
            self._loop.call_later(_RETRY_S, self._open)
        else:
            self.sender = None if self._is_closed else sender

    def _close_sender(self) -> None:
        if self._opening.exception() is None:
            self._opening.result().close()
