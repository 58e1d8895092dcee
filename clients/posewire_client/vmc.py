"""Send the skeleton by the VMC protocol, as a Performer, to VTuber programs."""

import time
from collections.abc import Iterator

import numpy as np

from posewire_client.osc import UNITY_POSITION, UNITY_XYZW, Message, OscSender
from posewire_protocol.arrays import Array
from posewire_protocol.skeleton import JOINTS

PORT = 39539


class VmcSender(OscSender):
    def __init__(self, address: str = "127.0.0.1") -> None:
        super().__init__(address, PORT)
        self._started = time.monotonic()

    def _messages(self, root: Array, rotations: Array, offsets: Array) -> Iterator[Message]:
        yield "/VMC/Ext/OK", [1]
        yield "/VMC/Ext/T", [time.monotonic() - self._started]
        yield "/VMC/Ext/Root/Pos", ["root", 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
        places = np.vstack([root, offsets[1:]])  # some receivers apply these, and zeros would collapse the avatar
        for name, values in zip(
            JOINTS, np.hstack([places * UNITY_POSITION, rotations * UNITY_XYZW]).tolist(), strict=True
        ):
            yield "/VMC/Ext/Bone/Pos", [name, *values]
