"""A stand-in for VRChat, for tests in a network namespace.

Its discovery does as `MeaModDiscovery.cs` in vrc-oscquery-lib does: it announces one address, right or wrong, and only
when asked; it asks once, when it starts; and for each name that it hears of it keeps the packet's first address. As
vrchat-community/osc #169 reports, it hears nothing on loopback. `TrackerSpace` follows docs.vrchat.com's OSC Trackers.
"""

import http.client
import json
import socket
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address, ip_network

import numpy as np
from oscpy.parser import format_bundle
from scipy.spatial.transform import Rotation
from zeroconf import DNSAddress, DNSIncoming, DNSOutgoing, DNSPointer, DNSQuestion, DNSService

from helpers import namespace
from helpers.background import repeating
from helpers.osc import receiving

OSC, OSCQUERY = "_osc._udp.local.", "_oscjson._tcp.local."
_GROUP = ("224.0.0.251", 5353)
_WIFI = ip_network(f"{namespace.OUR_WIFI_ADDRESS}/24", strict=False)
_A, _PTR, _SRV, _IN = 1, 12, 33, 1
_ANSWER = 0x8400


class Vrchat:
    def __init__(self, host, announced, trackers, mdns_in, mdns_out):
        self.host = host
        self.trackers = trackers
        self.port = trackers.udp.getsockname()[1]
        self.services = {}  # the address and port that it keeps for each name
        self.subscriber = None  # where its poses go
        self._announced = announced
        self._mdns_in = mdns_in
        self._mdns_out = mdns_out

    def return_poses(self, **poses):
        """Each of `head`, `leftwrist` and `rightwrist` is a position and Euler degrees, in Unity's frame."""
        messages = [
            (f"/tracking/vrsystem/{part}/pose".encode(), list(map(float, pose))) for part, pose in poses.items()
        ]
        self.trackers.udp.sendto(format_bundle(messages)[0], self.subscriber)

    def worn(self, head=(0, 1.6, 0, 0, 0, 0)):
        """A context in which it keeps returning this head pose."""
        return repeating(lambda: self.return_poses(head=head), every_s=1 / 60)

    def say_goodbye(self):
        self._announce(ttl=0)

    def ask(self):
        for service_type in (OSC, OSCQUERY):
            packet = DNSOutgoing(0)
            packet.add_question(DNSQuestion(service_type, _PTR, _IN))
            self._multicast(packet)

    def listen(self):
        """For one packet, briefly."""
        with suppress(TimeoutError):
            data, (source, _) = self._mdns_in.recvfrom(9000)
            if ip_address(source) in _WIFI:
                self._hear(DNSIncoming(data))

    def _hear(self, packet):
        if any(question.name == OSC for question in packet.questions):
            self._announce(ttl=120)
        records = packet.answers()
        if not any(record.name in (OSC, OSCQUERY) for record in records[: packet.num_answers]):
            return
        addresses = [socket.inet_ntoa(record.address) for record in records if isinstance(record, DNSAddress)]
        for record in records:
            if not isinstance(record, DNSService) or record.name.startswith("VRChat-Client"):
                continue
            if record.ttl == 0:
                self.services.pop(record.name, None)
            elif record.name not in self.services:
                self.services[record.name] = (addresses[0], record.port)
                if record.name.endswith(OSCQUERY):
                    self._subscribe(addresses[0], record.port)

    def _subscribe(self, host, port):
        is_reachable = ip_address(host) in _WIFI or self.host == namespace.OUR_WIFI_ADDRESS
        with suppress(OSError, http.client.HTTPException):
            if is_reachable and "vrsystem" in self._get(host, port, "/")["CONTENTS"]["tracking"]["CONTENTS"]:
                host_info = self._get(host, port, "/?HOST_INFO")
                self.subscriber = (host_info["OSC_IP"], host_info["OSC_PORT"])

    def _get(self, host, port, path):
        connection = http.client.HTTPConnection(host, port, source_address=(self.host, 0))
        try:
            connection.request("GET", path)
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def _announce(self, ttl):
        name = f"VRChat-Client-{self.port:06X}"
        packet = DNSOutgoing(_ANSWER)
        packet.add_answer_at_time(DNSPointer(OSC, _PTR, _IN, ttl, f"{name}.{OSC}"), 0)
        packet.add_additional_answer(DNSService(f"{name}.{OSC}", _SRV, _IN, ttl, 0, 0, self.port, f"{name}.osc.local."))
        packet.add_additional_answer(DNSAddress(f"{name}.osc.local.", _A, _IN, ttl, socket.inet_aton(self._announced)))
        self._multicast(packet)

    def _multicast(self, packet):
        self._mdns_out.sendto(packet.packets()[0], _GROUP)


@contextmanager
def running_vrchat(host=namespace.OUR_WIFI_ADDRESS, announced=None):
    """On this computer, unless `host` is another device's."""
    assert namespace.is_inside()
    with ExitStack() as stack:
        trackers = stack.enter_context(receiving("0.0.0.0" if host == namespace.OUR_WIFI_ADDRESS else host))
        mdns_in = stack.enter_context(_mdns_socket(_GROUP[0]))
        membership = socket.inet_aton(_GROUP[0]) + socket.inet_aton(host)
        mdns_in.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        mdns_in.settimeout(0.05)
        mdns_out = stack.enter_context(_mdns_socket(host))
        mdns_out.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(host))

        vrchat = Vrchat(host, announced or host, trackers, mdns_in, mdns_out)
        stack.enter_context(repeating(vrchat.listen, every_s=0))
        vrchat.ask()
        yield vrchat


def _mdns_socket(host):
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    udp.bind((host, _GROUP[1]))
    return udp


class TrackerSpace:
    """Where VRChat shows trackers, for an avatar whose head stays at `head` with the heading `yaw_degrees`.

    A head position shifts all trackers at once. A lone head rotation turns them at once, and a stream of them slowly.
    Each alignment stays until the next.
    """

    _LONE_S = 0.3
    _TURN_PER_MESSAGE = 0.02

    def __init__(self, head, yaw_degrees):
        self._head = np.array(head)
        self._yaw = yaw_degrees
        self._turn = 0.0
        self._shift = np.zeros(3)
        self._rotation_at = -np.inf

    def place(self, values, t):
        """Each tracker's position after the messages `values`, which arrive at the time `t`."""
        if rotation := values.get("/tracking/trackers/head/rotation"):
            rate = 1 if t - self._rotation_at > self._LONE_S else self._TURN_PER_MESSAGE
            self._turn += rate * (self._yaw - rotation[1] - self._turn)
            self._rotation_at = t
        turn = Rotation.from_euler("Y", self._turn, degrees=True)
        if position := values.get("/tracking/trackers/head/position"):
            self._shift = self._head - turn.apply(position)
        positions = {address.split("/")[3]: value for address, value in values.items() if address.endswith("position")}
        return {tracker: turn.apply(position) + self._shift for tracker, position in positions.items()}
