"""A room's output to VRChat, which can also be the room's headset."""

from typing import Protocol

import numpy as np

from posewire.service.output_lifecycle import RunningOutput, container_host, outside_any_container
from posewire.tracking.pose import Pose
from posewire_client.osc import THIS_COMPUTER
from posewire_client.vrchat import PORT, VrchatSender
from posewire_protocol.api.outputs import ReturnStatus, VrchatOutput
from posewire_protocol.arrays import Array

_UP = np.array([0, 1, 0])
_HEADSET_PATIENCE_S = 60  # outlasts a WiFi stall or the loading of a world, since a closed room cannot hear VRChat
_VRCHATS_SPACE = 0  # it never says that its space has moved, so there is only one


class AddDevices(Protocol):
    """How a room takes a headset's poses."""

    def __call__(self, source: object, space: int, t: float, rows: Array, *, floor_is_known: bool) -> None: ...


class RunningVrchat(RunningOutput[VrchatSender]):
    def __init__(self, room_name: str, settings: VrchatOutput, add_devices: AddDevices, lan_host: str | None) -> None:
        self.settings = settings
        self._add_devices = add_devices
        self._lan_host = lan_host
        self._last_headset: object | None = None  # in whose space the last pose was; None for the camera's
        super().__init__(room_name)

    @property
    def has_headset(self) -> bool:
        devices = self.sender.devices if self.sender else None
        return devices is not None and devices.silent_for_s < _HEADSET_PATIENCE_S

    @property
    def found_elsewhere(self) -> list[str]:
        return [str(vrchat) for vrchat in self.sender.found_elsewhere] if self.sender else []

    def send(self, pose: Pose, headset: object) -> None:
        pose_headset = headset if pose.fused else None
        if self.sender and pose_headset is not self._last_headset:
            self._last_headset = pose_headset
            self.sender.realign()
        self._send(pose.root + pose.floor_m * _UP, pose)

    def return_status(self) -> ReturnStatus | None:
        if self.sender is None or self._awaits_a_pick:
            return None
        if self.sender.devices and self.sender.devices.is_receiving:
            return ReturnStatus(receiving=True, message="Head and wrist poses are coming back")
        return ReturnStatus(receiving=False, message=f"No head or wrist poses come back. {_why_no_poses(self.sender)}")

    @property
    def _awaits_a_pick(self) -> bool:
        is_found_here = self.sender is not None and self.sender.found_here is not None
        return self.settings.address is None and not is_found_here and bool(self.found_elsewhere)

    def _trouble(self) -> str | None:
        if self._awaits_a_pick:
            return "VRChat was found only on another device, which gets nothing until you pick it or give its address"
        return super()._trouble()

    def _create_sender(self) -> VrchatSender:
        if container_host():  # mDNS does not leave a container's network
            address = outside_any_container(self.settings.address or THIS_COMPUTER, PORT)
            return VrchatSender(address, self.settings.trackers)
        return VrchatSender(self.settings.address, self.settings.trackers, self._pass_to_loop, self._lan_host)

    def _pass_to_loop(self, t: float, rows: Array) -> None:
        if not self._is_closed:
            self._loop.call_soon_threadsafe(self._take_devices, t, rows)

    def _take_devices(self, t: float, rows: Array) -> None:
        if self.sender:
            # VRChat's heights need not be measured from the floor.
            self._add_devices(self.sender, _VRCHATS_SPACE, t, rows, floor_is_known=False)


def _why_no_poses(sender: VrchatSender) -> str:
    if container_host():
        return "From a container, VRChat cannot be found or asked for them."
    if sender.discovery is None:
        return f"mDNS could not be started ({sender.discovery_error})."
    server = sender.discovery.server
    if server is None:
        return f"{sender.target.host} is not on this computer's network, or --lan-host or --no-lan rules that one out."
    setting = "In VRChat's Tracking & IK settings, switch on Allow Sending Head and Wrist VR Tracking OSC Data."
    if server.host.is_loopback:
        return setting
    return f"{setting} In a firewall, allow UDP port {server.osc_port}, TCP port {server.http_port} and mDNS."
