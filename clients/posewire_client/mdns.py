"""Multicast DNS (RFC 6762) on chosen interfaces only, with each packet's sender known.

zeroconf reads and writes the packets. Its browser and responder are of no use here: the browser does not say who sent
an announcement, and the responder answers a question whichever interface it came by.
"""

import socket
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface

import ifaddr
from zeroconf import DNSIncoming, DNSOutgoing, DNSQuestion, ServiceInfo  # type: ignore[attr-defined]

PORT = 5353
EVERY_INTERFACE = "0.0.0.0"
LOOPBACK = IPv4Interface("127.0.0.1/8")
_GROUP = "224.0.0.251"
_MAX_PACKET_BYTES = 9000
_IP_TTL = 255  # what the RFC asks for; routers do not forward this group anyway
_RECORD_TTL_S = 120
_QUERY_FLAGS = 0x0000
_AUTHORITATIVE_ANSWER_FLAGS = 0x8400
_TYPE_PTR = 12
_CLASS_IN = 1


def own_interfaces() -> list[IPv4Interface]:
    addresses = [address for adapter in ifaddr.get_adapters() for address in adapter.ips if address.is_IPv4]
    return [IPv4Interface(f"{address.ip}/{address.network_prefix}") for address in addresses]


def allowed_interfaces(own: Sequence[IPv4Interface], lan_host: str | None) -> list[IPv4Interface]:
    """Loopback, and those that a listener bound to the IP address `lan_host` is reached by."""
    is_wildcard = lan_host in (EVERY_INTERFACE, "::")
    chosen = [interface for interface in own if is_wildcard or str(interface.ip) == lan_host]
    return [LOOPBACK, *(interface for interface in chosen if not interface.ip.is_loopback)]


def interface_facing(host: IPv4Address, interfaces: Iterable[IPv4Interface]) -> IPv4Interface | None:
    """The one on `host`'s network. Of several, the narrowest network wins, as it does in routing."""
    facing = [interface for interface in interfaces if host in interface.network]
    return max(facing, key=lambda interface: interface.network.prefixlen, default=None)


def question(service_type: str) -> DNSOutgoing:
    """Asks who offers this type of service."""
    packet = DNSOutgoing(_QUERY_FLAGS)
    packet.add_question(DNSQuestion(service_type, _TYPE_PTR, _CLASS_IN))
    return packet


def announcement(service: ServiceInfo, *, is_goodbye: bool = False) -> DNSOutgoing:
    """All of a service's records in one packet, since VRChat does not ask for any that are missing."""
    ttl_s = 0 if is_goodbye else _RECORD_TTL_S
    packet = DNSOutgoing(_AUTHORITATIVE_ANSWER_FLAGS)
    packet.add_answer_at_time(service.dns_pointer(ttl_s), 0)
    for record in (service.dns_service(ttl_s), service.dns_text(ttl_s), *service.dns_addresses(ttl_s)):
        packet.add_additional_answer(record)
    return packet


@dataclass(frozen=True)
class MdnsPacket:
    source: IPv4Address
    content: DNSIncoming


class MdnsListener:
    """Hears only senders on the networks that it has joined."""

    def __init__(self, timeout_s: float) -> None:
        self._interfaces: Sequence[IPv4Interface] = ()
        # Bound to the group, a socket takes no unicast packets from anywhere. Windows does not allow that.
        self._socket = _shared_socket(EVERY_INTERFACE if sys.platform == "win32" else _GROUP)
        self._socket.settimeout(timeout_s)

    def close(self) -> None:
        self._socket.close()

    def join(self, interfaces: Sequence[IPv4Interface]) -> None:
        self._interfaces = interfaces
        for interface in interfaces:
            membership = socket.inet_aton(_GROUP) + interface.ip.packed
            with suppress(OSError):  # it has joined already, is down, or has no multicast
                self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)

    def receive(self) -> MdnsPacket | None:
        """None if nothing came in time, or what came is not for us."""
        try:
            data, (host, _port) = self._socket.recvfrom(_MAX_PACKET_BYTES)
        except OSError:
            return None
        source = IPv4Address(host)
        if interface_facing(source, self._interfaces) is None:
            return None
        content = DNSIncoming(data)
        return MdnsPacket(source, content) if content.valid else None


def multicast(packet: DNSOutgoing, interfaces: Iterable[IPv4Interface]) -> None:
    """An interface that is down, or has no multicast, is passed over."""
    for interface in interfaces:
        with suppress(OSError), _shared_socket(str(interface.ip)) as sender:
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, interface.ip.packed)
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, _IP_TTL)
            for data in packet.packets():
                sender.sendto(data, (_GROUP, PORT))


def _shared_socket(host: str) -> socket.socket:
    """On mDNS's port, which the system's own responder and other programs use too."""
    shared = socket.socket(type=socket.SOCK_DGRAM)
    try:
        shared.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform != "win32":
            shared.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        shared.bind((host, PORT))
    except OSError:
        shared.close()
        raise
    return shared
