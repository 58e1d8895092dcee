"""Send the skeleton by the VMC protocol, as a Performer, to VTuber programs."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from posewire_client import unity
from posewire_client.osc import THIS_COMPUTER, OscMessage, OscSender, resolve
from posewire_client.retargeting import Retargeting
from posewire_protocol.api.avatar import AvatarSkeleton
from posewire_protocol.arrays import Array
from posewire_protocol.skeleton import JOINTS

PORT = 39539
_MODEL_IS_LOADED = 1
_AT_THE_ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)  # a position and a quaternion


class VmcSender(OscSender):
    """VMC has no way to send a bone's rotation without its position, and EVMC4U by default applies both.

    So with an `avatar` the positions are that avatar's own. Without one they are the person's, since zeros would
    collapse whatever avatar receives them.
    """

    def __init__(self, address: str = THIS_COMPUTER, avatar: AvatarSkeleton | None = None) -> None:
        super().__init__(resolve(address, PORT))
        self._retargeting = Retargeting(avatar) if avatar else None
        self._started_at = time.monotonic()

    def _messages(self, root: Array, rotations: Array, offsets: Array) -> Iterator[OscMessage]:
        yield "/VMC/Ext/OK", [_MODEL_IS_LOADED]
        yield "/VMC/Ext/T", [time.monotonic() - self._started_at]
        yield "/VMC/Ext/Root/Pos", ["root", *_AT_THE_ORIGIN]

        bones: Sequence[str]
        if self._retargeting:
            bones = self._retargeting.bones
            positions, rotations = self._retargeting.local_transforms(root, rotations, offsets)
        else:
            bones = JOINTS
            positions = np.vstack([root, offsets[1:]])
        transforms = np.hstack([unity.convert_positions(positions), unity.convert_xyzw(rotations)])
        for bone, transform in zip(bones, transforms.tolist(), strict=True):
            yield "/VMC/Ext/Bone/Pos", [bone, *transform]
