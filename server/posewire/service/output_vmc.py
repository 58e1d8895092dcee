"""A room's output to a VTuber program."""

from posewire.service.output_lifecycle import RunningOutput, outside_any_container
from posewire.tracking.pose import Pose
from posewire_client.vmc import PORT, VmcSender
from posewire_protocol.api.outputs import VmcOutput


class RunningVmc(RunningOutput[VmcSender]):
    def __init__(self, room_name: str, settings: VmcOutput) -> None:
        self.settings = settings
        super().__init__(room_name)

    def send(self, pose: Pose) -> None:
        self._send(pose.root, pose)

    def _create_sender(self) -> VmcSender:
        return VmcSender(outside_any_container(self.settings.address, PORT), self.settings.avatar)
