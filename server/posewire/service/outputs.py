"""A room's senders to VRChat and VMC programs. Names are looked up, and sockets opened, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from posewire.tracking.pose import Pose
from posewire_client.osc import OscSender
from posewire_client.vmc import VmcSender
from posewire_client.vrchat import VrchatSender
from posewire_protocol.api.outputs import Outputs, VmcOutput, VrchatOutput
from posewire_protocol.arrays import Array
from posewire_protocol.errors import PosewireError

Wear = Callable[[object, int, float, Array], None]
_CHORES = ThreadPoolExecutor(1, "outputs")


class Senders:
    def __init__(self, wear: Wear) -> None:
        self.wanted = Outputs()
        self._wear = wear
        self._chosen: dict[str, VrchatOutput | VmcOutput] = {}
        self._senders: dict[str, OscSender] = {}
        self._troubles: dict[str, str] = {}

    def start(self, wanted: Outputs) -> None:
        """Those that have not changed carry on."""
        self.wanted = wanted
        for name, choice in wanted:
            if choice != self._chosen.get(name) or name in self._troubles:
                self._stop(name)
                if choice:
                    self._open(name, choice)

    def stop(self) -> None:
        for name in list(self._chosen):
            self._stop(name)

    def send(self, pose: Pose, headset: object) -> None:
        """`headset` is whoever the room takes its devices from."""
        for sender in self._senders.values() if pose.tracked else ():
            if isinstance(sender, VrchatSender):
                sender.is_in_its_space = pose.fused and headset is sender
            sender.send(pose.root, pose.rotations, pose.offsets)

    def status(self) -> dict[str, str]:
        waiting = {name: "Starts when somebody is in the room" for name, choice in self.wanted if choice}
        starting = dict.fromkeys(self._chosen, "Starting")
        return waiting | starting | self._troubles | {name: sender.status for name, sender in self._senders.items()}

    def _open(self, name: str, choice: VrchatOutput | VmcOutput) -> None:
        loop = asyncio.get_running_loop()
        self._chosen[name] = choice = choice.model_copy()

        def take_devices(t: float, rows: Array) -> None:
            if self._chosen.get(name) is choice and name in self._senders:
                self._wear(self._senders[name], 0, t, rows)

        def create() -> OscSender:
            if isinstance(choice, VmcOutput):
                return VmcSender(choice.address)
            return VrchatSender(choice.address, choice.trackers, lambda *a: loop.call_soon_threadsafe(take_devices, *a))

        def adopt(opening: asyncio.Future[OscSender]) -> None:
            is_wanted = self._chosen.get(name) is choice
            try:
                sender = opening.result()
            except (PosewireError, OSError) as error:
                self._troubles |= {name: str(error)} if is_wanted else {}
            else:
                if is_wanted:
                    self._senders[name] = sender
                else:
                    _CHORES.submit(sender.close)

        loop.run_in_executor(_CHORES, create).add_done_callback(adopt)

    def _stop(self, name: str) -> None:
        self._chosen.pop(name, None)
        self._troubles.pop(name, None)
        if sender := self._senders.pop(name, None):
            _CHORES.submit(sender.close)
