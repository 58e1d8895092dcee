"""What was chosen for each room from a page or over HTTP, kept in the state folder. A room with a file is "kept"."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from posewire.service import state
from posewire.service.output_choices import OutputChoices
from posewire_protocol import messages
from posewire_protocol.errors import ProtocolError


class Choices(BaseModel):
    """The content of a room's file."""

    model_config = ConfigDict(allow_inf_nan=False)

    height_m: messages.PersonHeight | None = None
    outputs: OutputChoices = OutputChoices()


@dataclass(frozen=True)
class RoomFile:
    """What reading a room's file gave. Defaults stand in for whatever is missing or wrong."""

    exists: bool
    choices: Choices = field(default_factory=Choices)
    trouble: str | None = None


class RoomFiles:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "rooms"

    def names(self) -> list[str]:
        names = []
        for path in self._folder.glob("*.json"):
            with suppress(ValueError, ProtocolError):  # a file that is not ours
                names.append(messages.checked_room(bytes.fromhex(path.stem).decode()))
        return names

    def read(self, room: str) -> RoomFile:
        """Never raises, since a damaged file is no reason to turn a camera away."""
        try:
            return self._read(room)
        except OSError as error:
            return RoomFile(exists=True, trouble=f"This room's stored choices cannot be read ({error.strerror}).")

    def update(self, room: str, **changes: float | OutputChoices | None) -> None:
        """Creates the file if need be, and leaves out what was wrong in it. One that cannot be read is left alone."""
        state.write_json(self._path(room), self._read(room).choices.model_copy(update=changes).model_dump())

    def delete(self, room: str) -> None:
        self._path(room).unlink(missing_ok=True)

    def _read(self, room: str) -> RoomFile:
        try:
            data = state.read_bytes(self._path(room))
        except FileNotFoundError:
            return RoomFile(exists=False)
        try:
            return RoomFile(exists=True, choices=Choices.model_validate_json(data))
        except ValidationError as error:
            cause = messages.describe(error)
            trouble = f"A stored choice of this room's is not valid, and is ignored ({cause}). Choose it again."
            return RoomFile(exists=True, choices=_valid_choices(data), trouble=trouble)

    def _path(self, room: str) -> Path:
        return self._folder / f"{room.encode().hex()}.json"  # in hex, since some disks ignore letter case


def _valid_choices(data: bytes) -> Choices:
    """Those fields of a damaged file that are valid by themselves."""
    try:
        content = json.loads(data)
    except ValueError:
        return Choices()
    valid = {}
    for name, value in content.items() if isinstance(content, dict) else ():
        with suppress(ValidationError):
            Choices.model_validate({name: value})
            valid[name] = value
    return Choices.model_validate(valid)
