"""The head and wrist poses that VRChat sends back, as a headset's devices."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from posewire_client import unity
from posewire_protocol import devices
from posewire_protocol.arrays import Array

POSE_ADDRESSES = tuple(f"/tracking/vrsystem/{part}/pose" for part in ("head", "leftwrist", "rightwrist"))
_HEAD = 0
_WRISTS = slice(1, 3)
_POSE_VALUES = 6  # a position in metres, then Euler angles in degrees
_LARGEST_VALUE = 1e4
_WRIST_LOST_S = 0.4
_RECEIVING_MEMORY_S = 1.0

OnDevices = Callable[[float, Array], object]


class VrchatDevices:
    """Calls `on_devices` for each head pose, with a time and rows as in `posewire_protocol.devices`."""

    def __init__(self, on_devices: OnDevices) -> None:
        # VRChat does not document its wrists' axes, so hands line up with these: the last pose's forearms.
        self.forearm_rotations = np.tile(np.eye(3), (2, 1, 1))
        self._on_devices = on_devices
        self._positions = np.zeros((len(POSE_ADDRESSES), 3))
        self._received_at = np.full(len(POSE_ADDRESSES), -math.inf)

    @property
    def silent_for_s(self) -> float:
        """Since the last head pose; infinite before the first."""
        return float(time.perf_counter() - self._received_at[_HEAD])

    @property
    def is_receiving(self) -> bool:
        return self.silent_for_s < _RECEIVING_MEMORY_S

    def receive(self, address: str, values: Sequence[object]) -> None:
        """One OSC message to one of `POSE_ADDRESSES`. A malformed one is ignored."""
        are_numbers = all(isinstance(value, float) and abs(value) < _LARGEST_VALUE for value in values)
        if len(values) != _POSE_VALUES or not are_numbers:
            return
        now = time.perf_counter()
        position, degrees = np.array(values).reshape(2, 3)
        part = POSE_ADDRESSES.index(address)
        self._positions[part] = unity.convert_positions(position)
        self._received_at[part] = now
        if part == _HEAD:
            self._on_devices(now, self._rows(unity.matrix_from_degrees(degrees), now))

    def _rows(self, head_rotation: Array, now: float) -> Array:
        rows = devices.rows_from_joints(self._positions, np.array([head_rotation, *self.forearm_rotations]))
        rows[_HEAD, :3] = self._positions[_HEAD]  # the wrists are joints, but this is the headset itself
        is_lost = now - self._received_at[_WRISTS] > _WRIST_LOST_S
        rows[_WRISTS][is_lost] = np.nan
        return rows
