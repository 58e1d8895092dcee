"""Send VRChat its OSC trackers, and take its head and wrist poses back where it offers them."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from posewire_client import tracker_sites, unity
from posewire_client.osc import THIS_COMPUTER, Endpoint, OscMessage, OscSender, resolve
from posewire_client.vrchat_devices import OnDevices, VrchatDevices
from posewire_protocol import skeleton
from posewire_protocol.api.outputs import TrackerGroup
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_xyzw

if TYPE_CHECKING:
    from posewire_client.vrchat_discovery import VrchatDiscovery

PORT = 9000
# VRChat ties no number to a part of the body. These are SlimeVR's, which other tools expect.
_TRACKER_IDS = {
    "hip": "1",
    "left_foot": "2",
    "right_foot": "3",
    "left_knee": "4",
    "right_knee": "5",
    "chest": "6",
    "left_elbow": "7",
    "right_elbow": "8",
    "head": "head",
}
_FOREARMS = skeleton.pair("LowerArm")
_LONE_ROTATION_GAP_S = 0.4  # VRChat counts a head rotation as lone if no other is within 0.3 s


class VrchatSender(OscSender):
    """Without an `address` it sends to this computer, at the port that VRChat announces, and never to another device.

    `on_devices` is called, on another thread, with a time and rows as in `posewire_protocol.devices`. mDNS uses
    loopback and the interface with the IP address `lan_host`; "0.0.0.0" is every interface.

    Each pose includes the head. VRChat shifts all trackers so that it meets the avatar's head, and turns them to match
    its heading. It keeps the last shift and turn if the head stops coming, so the head never stops.
    """

    def __init__(
        self,
        address: str | None = None,
        trackers: Sequence[TrackerGroup] = ("hip", "feet"),
        on_devices: OnDevices | None = None,
        lan_host: str | None = None,
    ) -> None:
        super().__init__(resolve(address or THIS_COMPUTER, PORT))
        self._follows_discovery = address is None
        groups = set(trackers)
        if "feet" in groups:
            groups.add("hip")  # VRChat ignores feet without a hip
        self._trackers = tracker_sites.VirtualTrackers([*tracker_sites.sites_in(groups), tracker_sites.HEAD])
        self._next_head_rotation_at = -math.inf
        self._next_head_rotation_is_lone = False

        self.devices = VrchatDevices(on_devices) if on_devices else None
        self.discovery: VrchatDiscovery | None = None
        self.discovery_error: OSError | None = None
        if self.devices or self._follows_discovery:
            self._start_discovery(lan_host)

    def close(self) -> None:
        if self.discovery:
            self.discovery.close()
        super().close()

    @property
    def found_here(self) -> Endpoint | None:
        found = self.discovery.found if self.discovery else ()
        return next((vrchat for vrchat in found if vrchat.host == THIS_COMPUTER), None)

    @property
    def found_elsewhere(self) -> list[Endpoint]:
        """Any of these may be a housemate's."""
        found = self.discovery.found if self.discovery else ()
        return [vrchat for vrchat in found if vrchat.host != THIS_COMPUTER]

    @property
    def target(self) -> Endpoint:
        found = self.found_here if self._follows_discovery else None
        return found or self._target

    def realign(self) -> None:
        """Poses are in another space from now on.

        VRChat follows a stream of head rotations only slowly, but a lone one at once, so send one between two pauses.
        """
        self._next_head_rotation_at = time.monotonic() + _LONE_ROTATION_GAP_S
        self._next_head_rotation_is_lone = True

    def _start_discovery(self, lan_host: str | None) -> None:
        from posewire_client.vrchat_discovery import VrchatDiscovery  # zeroconf is slow to import

        try:
            self.discovery = VrchatDiscovery(self._target.host, lan_host, self.devices)
        except OSError as error:  # trackers can go out all the same
            self.discovery_error = error

    def _messages(self, root: Array, rotations: Array, offsets: Array) -> Iterator[OscMessage]:
        world_rotations = skeleton.world_from_local(matrix_from_xyzw(rotations))
        if self.devices:
            self.devices.forearm_rotations = world_rotations[_FOREARMS]

        positions, tracker_rotations = self._trackers.poses(root, world_rotations, offsets)
        unity_positions = unity.convert_positions(positions).tolist()
        unity_angles = unity.degrees_from_matrix(tracker_rotations).tolist()
        for site, position, angles in zip(self._trackers.sites, unity_positions, unity_angles, strict=True):
            prefix = f"/tracking/trackers/{_TRACKER_IDS[site.name]}"
            yield f"{prefix}/position", position
            if site is not tracker_sites.HEAD or self._take_head_rotation_slot():
                yield f"{prefix}/rotation", angles

    def _take_head_rotation_slot(self) -> bool:
        """False during the pauses of `realign`."""
        now = time.monotonic()
        if now < self._next_head_rotation_at:
            return False
        if self._next_head_rotation_is_lone:
            self._next_head_rotation_is_lone = False
            self._next_head_rotation_at = now + _LONE_ROTATION_GAP_S
        return True
