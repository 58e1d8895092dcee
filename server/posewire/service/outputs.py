"""A room's senders to VRChat and VMC programs. Names are looked up, and sockets opened, off the event loop."""

import asyncio
import os
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, Protocol, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from posewire.service.output_choices import OutputChoices
from posewire.tracking.pose import Pose
from posewire_client import vmc, vrchat
from posewire_client.osc import THIS_COMPUTER, Endpoint, OscSender, parse_address
from posewire_client.vmc import VmcSender
from posewire_client.vrchat import VrchatSender
from posewire_protocol.api.outputs import OutputsStatus, OutputStatus, ReturnStatus, VmcOutput, VrchatOutput
from posewire_protocol.arrays import Array
from posewire_protocol.errors import PosewireError

# In a container, loopback is the container's own. This variable then names the computer that runs it.
CONTAINER_HOST_VARIABLE = "POSEWIRE_CONTAINER_HOST"
_EMPTY_ROOM = OutputStatus(sending=False, message="Starts when somebody is in the room")
_STARTING = "Starting"
_UP = np.array([0, 1, 0])
_HEADSET_PATIENCE_S = 60  # outlasts a WiFi stall or the loading of a world, since a closed room cannot hear VRChat
_VRCHATS_SPACE = 0  # it never says that its space has moved, so there is only one

# One thread, so that a sender has given up its ports before its successor opens.
_OPENER = ThreadPoolExecutor(1, "outputs")
# Who last sent to each target. Two rooms' packets at one program would make one avatar jump between two bodies.
_LAST_TO_SEND: "WeakValueDictionary[Endpoint, _Output[OscSender]]" = WeakValueDictionary()

Sender = TypeVar("Sender", bound=OscSender, covariant=True)


class AddDevices(Protocol):
    """How a room takes a headset's poses."""

    def __call__(self, source: object, space: int, t: float, rows: Array, *, floor_is_known: bool) -> None: ...


class Senders:
    """`lan_host` is the IP address whose interface mDNS may use besides loopback, or "0.0.0.0" for all."""

    def __init__(self, room_name: str, add_devices: AddDevices, lan_host: str | None) -> None:
        self.wanted = OutputChoices()
        self._room_name = room_name
        self._add_devices = add_devices
        self._lan_host = lan_host
        self._vrchat: _Vrchat | None = None
        self._vmc: _Vmc | None = None

    @property
    def has_headset(self) -> bool:
        """Whether VRChat has lately sent its wearer's poses, so that the room has somebody to follow without a camera."""
        devices = self._vrchat.sender.devices if self._vrchat and self._vrchat.sender else None
        return devices is not None and devices.silent_for_s < _HEADSET_PATIENCE_S

    def start(self, wanted: OutputChoices) -> None:
        """Those that have not changed carry on."""
        self.wanted = wanted
        if self._vrchat and (self._vrchat.settings != wanted.vrchat or self._vrchat.failure):
            self._vrchat.close()
            self._vrchat = None
        if self._vmc and (self._vmc.settings != wanted.vmc or self._vmc.failure):
            self._vmc.close()
            self._vmc = None
        if wanted.vrchat and not self._vrchat:
            self._vrchat = _Vrchat(self._room_name, wanted.vrchat, self._add_devices, self._lan_host)
        if wanted.vmc and not self._vmc:
            self._vmc = _Vmc(self._room_name, wanted.vmc)

    def stop(self) -> None:
        for output in (self._vrchat, self._vmc):
            if output:
                output.close()
        self._vrchat = None
        self._vmc = None

    def send(self, pose: Pose, headset: object) -> None:
        """`headset` is whoever the room takes its devices from."""
        if self._vrchat and pose.tracked:
            self._vrchat.send(pose, headset)
        if self._vmc and pose.tracked:
            self._vmc.send(pose)

    def sending_to(self) -> dict[str, str]:
        """For each output that is on, its address or its trouble."""
        outputs = {"vrchat": self._vrchat, "vmc": self._vmc}
        wanted = {name: outputs[name] for name, settings in self.wanted.on() if settings}
        return {name: output.summary() if output else _EMPTY_ROOM.message for name, output in wanted.items()}

    def status(self) -> OutputsStatus:
        status = OutputsStatus(settings=self.wanted.settings(), vrchats_elsewhere=[])
        if self.wanted.vmc:
            status.vmc = self._vmc.status() if self._vmc else _EMPTY_ROOM
        if self.wanted.vrchat:
            status.vrchat = self._vrchat.status() if self._vrchat else _EMPTY_ROOM
        if self._vrchat and self._vrchat.sender:
            status.vrchat_return = _return_status(self._vrchat.sender)
            status.vrchats_elsewhere = [str(found) for found in self._vrchat.sender.found_elsewhere]
        return status


class _Output(ABC, Generic[Sender]):
    """One output of one room, from being switched on until it is closed. It has no `sender` while that opens."""

    def __init__(self, room_name: str) -> None:
        self.room_name = room_name
        self.sender: Sender | None = None
        self.failure: str | None = None  # why the sender could not be opened
        self._is_closed = False
        self._loop = asyncio.get_running_loop()
        self._opening = _OPENER.submit(self._create_sender)
        asyncio.wrap_future(self._opening).add_done_callback(self._opened)

    def close(self) -> None:
        self._is_closed = True
        self.sender = None
        _OPENER.submit(self._close_sender)

    def summary(self) -> str:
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
    def _create_sender(self) -> Sender:
        """Called off the event loop."""

    def _opened(self, opening: asyncio.Future[Sender]) -> None:
        try:
            sender = opening.result()
        except (PosewireError, OSError) as error:
            self.failure = str(error)
        else:
            self.sender = None if self._is_closed else sender

    def _close_sender(self) -> None:
        if self._opening.exception() is None:
            self._opening.result().close()

    def _trouble(self) -> str | None:
        if self.sender is None:
            return self.failure
        target = self.sender.target
        if rival := self._rival(target):
            return f"The room {rival.room_name} is sending to {target}; switch that off, or give another address"
        return self.sender.trouble

    def _rival(self, target: Endpoint) -> "_Output[OscSender] | None":
        """Another room's output that is sending to `target`, which it keeps until it stops."""
        last = _LAST_TO_SEND.get(target)
        if last is None or last.room_name == self.room_name or last.sender is None:
            return None
        return last if last.sender.is_sending and last.sender.target == target else None

    def _send(self, root: Array, pose: Pose) -> None:
        if self.sender and not self._rival(target := self.sender.target):
            _LAST_TO_SEND[target] = self
            self.sender.send(root, pose.rotations, pose.offsets)


class _Vmc(_Output[VmcSender]):
    def __init__(self, room_name: str, settings: VmcOutput) -> None:
        self.settings = settings
        super().__init__(room_name)

    def send(self, pose: Pose) -> None:
        self._send(pose.root, pose)

    def _create_sender(self) -> VmcSender:
        return VmcSender(_outside_any_container(self.settings.address, vmc.PORT), self.settings.avatar)


class _Vrchat(_Output[VrchatSender]):
    def __init__(self, room_name: str, settings: VrchatOutput, add_devices: AddDevices, lan_host: str | None) -> None:
        self.settings = settings
        self._add_devices = add_devices
        self._lan_host = lan_host
        self._space_of: object | None = None  # the headset in whose space the last pose was; None for the camera's
        super().__init__(room_name)

    def send(self, pose: Pose, headset: object) -> None:
        space_of = headset if pose.fused else None
        if self.sender and space_of is not self._space_of:
            self._space_of = space_of
            self.sender.realign()
        self._send(pose.root + pose.floor_m * _UP, pose)

    def _create_sender(self) -> VrchatSender:
        if _container_host():  # mDNS does not leave a container's network
            address = _outside_any_container(self.settings.address or THIS_COMPUTER, vrchat.PORT)
            return VrchatSender(address, self.settings.trackers)
        return VrchatSender(self.settings.address, self.settings.trackers, self._pass_to_loop, self._lan_host)

    def _pass_to_loop(self, t: float, rows: Array) -> None:
        if not self._is_closed:
            self._loop.call_soon_threadsafe(self._take_devices, t, rows)

    def _take_devices(self, t: float, rows: Array) -> None:
        if self.sender:
            # VRChat's heights need not be measured from the floor.
            self._add_devices(self.sender, _VRCHATS_SPACE, t, rows, floor_is_known=False)


def _return_status(sender: VrchatSender) -> ReturnStatus:
    if sender.devices and sender.devices.is_receiving:
        return ReturnStatus(receiving=True, message="Head and wrist poses are coming back")
    if _container_host():
        cause = "From a container, VRChat cannot be found or asked for them."
    elif sender.discovery is None:
        cause = f"mDNS could not be started ({sender.discovery_error})."
    elif (server := sender.discovery.server) is None:
        cause = f"{sender.target.host} is not on this computer's network, or --lan-host or --no-lan rules that one out."
    else:
        cause = "In VRChat's Tracking & IK settings, switch on Allow Sending Head and Wrist VR Tracking OSC Data."
        if not server.host.is_loopback:
            cause += f" In a firewall, allow UDP port {server.osc_port}, TCP port {server.http_port} and mDNS."
    return ReturnStatus(receiving=False, message=f"No head or wrist poses come back. {cause}")


def _container_host() -> str | None:
    return os.environ.get(CONTAINER_HOST_VARIABLE)


def _outside_any_container(address: str, usual_port: int) -> str:
    host, port = parse_address(address, usual_port)
    if host.lower() in (THIS_COMPUTER, "localhost"):
        host = _container_host() or host
    return f"{host}:{port}"
