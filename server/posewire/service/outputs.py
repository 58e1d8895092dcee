"""A room's outputs to VRChat and VMC programs, kept as the owner has chosen them."""

from posewire.service.output_choices import OutputChoices
from posewire.service.output_vmc import RunningVmc
from posewire.service.output_vrchat import AddDevices, RunningVrchat
from posewire.tracking.pose import Pose
from posewire_protocol.api.outputs import OutputsStatus, OutputStatus

_EMPTY_ROOM = OutputStatus(sending=False, message="Starts when somebody is in the room")


class Senders:
    """`lan_host` is the IP address whose interface mDNS may use besides loopback, or "0.0.0.0" for all."""

    def __init__(self, room_name: str, add_devices: AddDevices, lan_host: str | None) -> None:
        self.wanted = OutputChoices()
        self._room_name = room_name
        self._add_devices = add_devices
        self._lan_host = lan_host
        self._vrchat: RunningVrchat | None = None
        self._vmc: RunningVmc | None = None

    @property
    def has_headset(self) -> bool:
        """Whether VRChat has lately sent its wearer's poses, which the room can follow without a camera."""
        return self._vrchat is not None and self._vrchat.has_headset

    def start(self, wanted: OutputChoices) -> None:
        """Those that have not changed carry on."""
        self.wanted = wanted
        self._close_all_but(wanted)
        if wanted.vrchat and self._vrchat is None:
            self._vrchat = RunningVrchat(self._room_name, wanted.vrchat, self._add_devices, self._lan_host)
        if wanted.vmc and self._vmc is None:
            self._vmc = RunningVmc(self._room_name, wanted.vmc)

    def stop(self) -> None:
        self._close_all_but(OutputChoices())

    def send(self, pose: Pose, headset: object) -> None:
        """`headset` is whoever the room takes its devices from."""
        if self._vrchat and pose.tracked:
            self._vrchat.send(pose, headset)
        if self._vmc and pose.tracked:
            self._vmc.send(pose)

    def sending_to(self) -> dict[str, str]:
        """For each output that is on, its address or its trouble."""
        summaries = {}
        if self.wanted.vrchat:
            summaries["vrchat"] = self._vrchat.summary() if self._vrchat else _EMPTY_ROOM.message
        if self.wanted.vmc:
            summaries["vmc"] = self._vmc.summary() if self._vmc else _EMPTY_ROOM.message
        return summaries

    def status(self) -> OutputsStatus:
        status = OutputsStatus(settings=self.wanted.settings(), vrchats_elsewhere=[])
        if self.wanted.vrchat:
            status.vrchat = self._vrchat.status() if self._vrchat else _EMPTY_ROOM
        if self.wanted.vmc:
            status.vmc = self._vmc.status() if self._vmc else _EMPTY_ROOM
        if self._vrchat:
            status.vrchat_return = self._vrchat.return_status()
            status.vrchats_elsewhere = self._vrchat.found_elsewhere
        return status

    def _close_all_but(self, kept: OutputChoices) -> None:
        if self._vrchat and self._vrchat.settings != kept.vrchat:
            self._vrchat.close()
            self._vrchat = None
        if self._vmc and self._vmc.settings != kept.vmc:
            self._vmc.close()
            self._vmc = None
