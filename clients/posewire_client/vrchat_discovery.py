"""Find the VRChats on the network by mDNS, and let the one that we send to find us."""

import math
import threading
import time
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Interface

from zeroconf import DNSService  # type: ignore[attr-defined]

from posewire_client import mdns
from posewire_client.osc import THIS_COMPUTER, Endpoint
from posewire_client.oscquery import OSC_SERVICE, OscQueryServer
from posewire_client.vrchat_devices import POSE_ADDRESSES, VrchatDevices

_NAME_PREFIX = "VRChat-Client"
_QUESTION_INTERVAL_S = 3.0  # VRChat need not announce itself unasked
_FORGET_AFTER_S = 10.0  # three unanswered questions: it need not say goodbye either
_MIN_ANNOUNCEMENT_INTERVAL_S = 1.0  # RFC 6762's limit
_WAKE_INTERVAL_S = 0.1
_MAX_FOUND = 32


class VrchatDiscovery:
    """Works on a thread of its own, on loopback and the interfaces that `lan_host` allows.

    With `devices`, it also asks the VRChat at the IP address `target_host` to send its head and wrist poses there.
    """

    def __init__(self, target_host: str, lan_host: str | None, devices: VrchatDevices | None) -> None:
        self.found: Sequence[Endpoint] = ()  # one on this computer has the host THIS_COMPUTER
        self.server: OscQueryServer | None = None  # None while no allowed interface faces the target
        self._target = IPv4Address(target_host)
        self._lan_host = lan_host
        self._devices = devices
        self._own: list[IPv4Interface] = []
        self._allowed: list[IPv4Interface] = []
        self._heard_at: dict[Endpoint, float] = {}
        self._asked_at = -math.inf
        self._announced_at = -math.inf
        self._owes_announcement = False

        self._listener = mdns.MdnsListener(_WAKE_INTERVAL_S)
        self._follow_interfaces()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="vrchat-discovery", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._listener.close()
        self._close_server()

    def _run(self) -> None:
        while not self._closing.is_set():
            now = time.monotonic()
            if now - self._asked_at > _QUESTION_INTERVAL_S:
                self._asked_at = now
                self._follow_interfaces()
                self._update_found()
                mdns.multicast(mdns.question(OSC_SERVICE), self._allowed)
                if self._devices and not self._devices.is_receiving:
                    self._owes_announcement = True  # WiFi loses multicast packets
            if self._owes_announcement and now - self._announced_at > _MIN_ANNOUNCEMENT_INTERVAL_S:
                self._owes_announcement = False
                self._announced_at = now
                self._announce()
            if packet := self._listener.receive():
                if packet.content.is_query():
                    self._read_question(packet)
                else:
                    self._read_answer(packet)

    def _is_this_computer(self, host: IPv4Address) -> bool:
        return host.is_loopback or any(host == interface.ip for interface in self._own)

    def _is_target(self, host: IPv4Address) -> bool:
        return host == self._target or (self._is_this_computer(host) and self._is_this_computer(self._target))

    def _read_answer(self, packet: mdns.MdnsPacket) -> None:
        """A VRChat is where its packet came from. The address that it announces may be loopback's, or WSL's."""
        host = THIS_COMPUTER if self._is_this_computer(packet.source) else str(packet.source)
        for record in packet.content.answers():
            is_vrchat = record.name.startswith(_NAME_PREFIX) and record.name.endswith(OSC_SERVICE)
            if not (is_vrchat and isinstance(record, DNSService) and record.port):
                continue
            vrchat = Endpoint(host, record.port)
            if record.ttl == 0:  # a goodbye
                self._heard_at.pop(vrchat, None)
            elif vrchat in self._heard_at:
                self._heard_at[vrchat] = time.monotonic()
            elif len(self._heard_at) < _MAX_FOUND:
                self._heard_at[vrchat] = time.monotonic()
                self._owes_announcement |= self._is_target(packet.source)
            self._update_found()

    def _update_found(self) -> None:
        oldest = time.monotonic() - _FORGET_AFTER_S
        self._heard_at = {vrchat: heard_at for vrchat, heard_at in self._heard_at.items() if heard_at > oldest}
        self.found = sorted(self._heard_at)

    def _read_question(self, packet: mdns.MdnsPacket) -> None:
        if self.server is None or not self._is_target(packet.source):
            return
        ours = {name for service in self.server.services for name in (service.type, service.key, service.server_key)}
        self._owes_announcement |= any(question.key in ours for question in packet.content.questions)

    def _follow_interfaces(self) -> None:
        """A laptop joins and leaves networks, so keep the server on whichever address now faces the target."""
        self._own = mdns.own_interfaces()
        self._allowed = mdns.allowed_interfaces(self._own, self._lan_host)
        self._listener.join(self._allowed)

        if self._is_this_computer(self._target):
            facing: IPv4Interface | None = mdns.LOOPBACK
        else:
            facing = mdns.interface_facing(self._target, self._allowed)
        if self.server and (facing is None or facing.ip != self.server.host):
            self._close_server()
        if self.server is None and facing and self._devices:
            try:
                self.server = OscQueryServer(facing.ip, self._is_target, POSE_ADDRESSES, self._devices.receive)
            except OSError:  # Windows also lists the addresses of adapters that are down
                return

    def _announce(self, *, is_goodbye: bool = False) -> None:
        if self.server is None:
            return
        interfaces = [interface for interface in self._allowed if interface.ip == self.server.host]
        if self.server.host.is_loopback and any(vrchat.host == THIS_COMPUTER for vrchat in self.found):
            interfaces = self._allowed  # VRChat for Windows does not listen on loopback
        for service in self.server.services:
            mdns.multicast(mdns.announcement(service, is_goodbye=is_goodbye), interfaces)

    def _close_server(self) -> None:
        self._announce(is_goodbye=True)
        if self.server:
            self.server.close()
        self.server = None
