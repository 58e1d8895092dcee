"""What the owner has chosen for a room's outputs. An output that is off keeps its settings."""

from typing import Any, Self

from posewire_client import vmc, vrchat
from posewire_client.osc import parse_address
from posewire_protocol.api.outputs import Outputs, OutputsChange, VmcChange, VmcOutput, VrchatChange, VrchatOutput

_USUAL_PORTS = {"vrchat": vrchat.PORT, "vmc": vmc.PORT}


class OutputChoices(Outputs):
    """As a room's file holds them: the outputs that are on, and under `off` the last settings of the others."""

    off: Outputs = Outputs()

    def on(self) -> Outputs:
        return Outputs(vrchat=self.vrchat, vmc=self.vmc)

    def settings(self) -> Outputs:
        """Of every output, on or off."""
        return Outputs(
            vrchat=self.vrchat or self.off.vrchat or VrchatOutput(),
            vmc=self.vmc or self.off.vmc or VmcOutput(),
        )

    def replaced(self, outputs: Outputs) -> Self:
        """With exactly these on."""
        off = {name: settings for name, settings in self.settings() if getattr(outputs, name) is None}
        return self.model_validate({**dict(outputs), "off": off})

    def changed(self, change: OutputsChange) -> Self:
        on: dict[str, Any] = {}
        off: dict[str, Any] = {}
        for name, settings in self.settings():
            asked = getattr(change, name)
            fields = {"on": getattr(self, name) is not None, **dict(settings)}
            if asked is not None:
                fields |= asked.model_dump(exclude_unset=True)
            group = on if fields.pop("on") else off
            group[name] = {field: value for field, value in fields.items() if value is not None}
        return self.model_validate({**on, "off": off})

    def with_options(self, options: OutputsChange) -> Self:
        """The command line's outputs take the place of those that are on.

        What it leaves unsaid is as remembered, so that --vrchat goes to the device that the owner picked.
        """
        return self.replaced(Outputs()).changed(options)


def check_addresses(outputs: Outputs | OutputsChange) -> None:
    """Raises InputError. Stored addresses are not checked here: a bad one shows as its output's trouble."""
    for name, output in outputs:
        if output and output.address:
            parse_address(output.address, _USUAL_PORTS[name])


def output_options(
    vrchat_on: bool, vrchat_address: str | None, trackers: str | None, vmc_on: bool, vmc_address: str | None
) -> OutputsChange | None:
    """From the command line, where any option of an output switches it on."""
    groups = trackers.lower().replace(",", " ").split() if trackers else None
    vrchat_fields = _given(on=vrchat_on, address=vrchat_address, trackers=groups)
    vmc_fields = _given(on=vmc_on, address=vmc_address)
    if not (vrchat_fields or vmc_fields):
        return None
    options = OutputsChange(
        vrchat=VrchatChange.model_validate(vrchat_fields | {"on": True}) if vrchat_fields else None,
        vmc=VmcChange.model_validate(vmc_fields | {"on": True}) if vmc_fields else None,
    )
    check_addresses(options)
    return options


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value}
