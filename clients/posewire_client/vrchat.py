"""Send VRChat its OSC trackers, and take its head and wrist poses back where it offers them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from posewire_client.osc import UNITY_POSITION, Message, OscSender
from posewire_protocol import devices, skeleton
from posewire_protocol.api.outputs import TrackerSite
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_euler, matrix_from_xyzw, zxy_from_matrix
from posewire_protocol.skeleton import JOINTS

PORT = 9000
RETURNED = tuple(f"/tracking/vrsystem/{part}/pose" for part in ("head", "leftwrist", "rightwrist"))

# Each tracker's number, which is the one that SlimeVR gives it; the joint that it is at; and the one it turns with.
_TRACKERS = {
    "hip": [("1", "Hips", "Hips")],
    "feet": [("2", "LeftFoot", "LeftFoot"), ("3", "RightFoot", "RightFoot")],
    "knees": [("4", "LeftLowerLeg", "LeftUpperLeg"), ("5", "RightLowerLeg", "RightUpperLeg")],
    "chest": [("6", "UpperChest", "UpperChest")],
    "elbows": [("7", "LeftLowerArm", "LeftUpperArm"), ("8", "RightLowerArm", "RightUpperArm")],
}
_MIRRORED = np.outer(UNITY_POSITION, UNITY_POSITION)  # times a rotation matrix, takes it to or from Unity's frame
_FOREARMS = skeleton.pair("LowerArm")
_WRIST_LOST_S = 0.4


def unity_euler(world: Array) -> Array:
    """Our rotations (*, 3, 3) as Unity's x, y and z in degrees, which it composes as Ry Rx Rz."""
    return -np.degrees(zxy_from_matrix((world * _MIRRORED).swapaxes(-1, -2)))[..., [1, 2, 0]]


class VrchatSender(OscSender):
    """Without an `address`, it looks for VRChat by OSCQuery, and sends to this computer meanwhile.

    `on_devices` is called, on another thread, with a time and rows as in `posewire_protocol.devices`.
    """

    def __init__(
        self,
        address: str | None = None,
        trackers: Sequence[TrackerSite] = ("hip", "feet"),
        on_devices: Callable[[float, Array], object] | None = None,
    ) -> None:
        super().__init__(address or "127.0.0.1", PORT)
        self.is_in_its_space = False  # set while poses are fused with VRChat's own; otherwise a head lets it align them
        sites = {*trackers, *(["hip"] if "feet" in trackers else [])}  # VRChat ignores feet without a hip
        chosen = [*sorted(row for site in sites for row in _TRACKERS[site]), ("head", "Head", "Head")]
        self._numbers = [row[0] for row in chosen]
        self._at, self._turns_with = ([JOINTS.index(row[column]) for row in chosen] for column in (1, 2))
        self._on_devices, self._forearms = on_devices, np.tile(np.eye(3), (2, 1, 1))
        self._wrists, self._wrists_heard = np.zeros((2, 3)), np.full(2, -math.inf)
        self._usual_target, self._search = self.target, "" if address else ", while looking for VRChat"
        self._query = None
        if on_devices or not address:
            from posewire_client.oscquery import OscQuery  # zeroconf is slow to import

            host = self.target[0] if address and self.target else None
            self._query = OscQuery(host, RETURNED if on_devices else (), self._heard, None if address else self._found)

    def close(self) -> None:
        if self._query:
            self._query.close()
        super().close()

    @property
    def status(self) -> str:
        return super().status + self._search

    def _messages(self, root: Array, rotations: Array, offsets: Array) -> Iterator[Message]:
        world = skeleton.world_from_local(matrix_from_xyzw(rotations))
        self._forearms = world[_FOREARMS]
        places = (root + skeleton.positions(world, offsets)[self._at]) * UNITY_POSITION
        angles = unity_euler(world[self._turns_with])
        for number, place, euler in zip(self._numbers, places.tolist(), angles.tolist(), strict=True):
            if number != "head" or not self.is_in_its_space:
                yield f"/tracking/trackers/{number}/position", place
                yield f"/tracking/trackers/{number}/rotation", euler

    def _found(self, here: list[tuple[str, int]], elsewhere: list[tuple[str, int]]) -> None:
        """Of several on the network, any could be somebody else's."""
        if here or len(elsewhere) == 1:
            self.target, self._search = (here or elsewhere)[0], ", found by OSCQuery"
        elif not elsewhere:
            self.target, self._search = self._usual_target, ", while looking for VRChat"
        else:
            self.target, self._search = None, f": VRChat runs on {len(elsewhere)} devices, so give the address of yours"

    def _heard(self, source: str, address: str, values: Sequence[object]) -> None:
        """`source` is 127.0.0.1 for any address of this computer."""
        if not self.target or source != self.target[0] or self._on_devices is None:
            return
        if len(values) != 6 or not all(isinstance(value, float) and abs(value) < 1e4 for value in values):
            return
        now, (place, euler), part = time.perf_counter(), np.reshape(np.array(values), (2, 3)), RETURNED.index(address)
        if part:
            self._wrists[part - 1], self._wrists_heard[part - 1] = place * UNITY_POSITION, now
            return
        head = matrix_from_euler("YXZ", np.radians(euler[[1, 0, 2]])) * _MIRRORED
        # VRChat does not document its wrists' axes, so only their places are used, and hands line up with the forearms.
        rows = devices.rows_from_joints(np.vstack([np.zeros(3), self._wrists]), np.array([head, *self._forearms]))
        rows[0, :3] = place * UNITY_POSITION
        rows[1:][now - self._wrists_heard > _WRIST_LOST_S] = np.nan
        self._on_devices(now, rows)
