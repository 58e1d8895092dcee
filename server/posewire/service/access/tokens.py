"""Tokens. Each is a paired device's id, signed. Its record names the room, and removing the record revokes it."""

import hmac
import secrets
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from pydantic import Field, RootModel

from posewire.service.state import locked, read_model, write_json
from posewire_models.whole_files import retry_while_in_use
from posewire_protocol.api.access import PairedDevice

EVERY_ROOM = "*"  # the room of an owner's token
_KEY_BYTES = 32
_DEVICE_ID_BYTES = 8
_SIGNATURE_HEX_DIGITS = 40  # 160 bits of an HMAC-SHA256


class _StoredKey(RootModel[str]):
    root: str = Field(pattern="^([0-9a-f]{2})+$")


class Tokens:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._key_file = state_dir / "key.json"
        self._folder = state_dir / "devices"
        self._key: bytes | None = None

    def issue(self, room: str, name: str) -> str:
        """A token for a new device."""
        key = self._read_key() or self._make_key()
        device = PairedDevice(id=secrets.token_hex(_DEVICE_ID_BYTES), room=room, name=name, paired_at=time.time())
        write_json(self._record_file(device.id), device.model_dump())
        return f"{device.id}.{_signature(key, device.id)}"

    def check(self, token: str) -> PairedDevice | None:
        """The device that holds this token, if it is valid. Nothing is written, so this works on a full disk."""
        key = self._read_key()
        if key is None:  # no token has been issued yet
            return None
        device_id, _, signature = token.partition(".")
        if not hmac.compare_digest(signature.encode(errors="replace"), _signature(key, device_id).encode()):
            return None
        return read_model(self._record_file(device_id), PairedDevice)

    def is_revoked(self, device: PairedDevice) -> bool:
        """Whether it has lost the room that it had when its token was checked."""
        record = read_model(self._record_file(device.id), PairedDevice)
        return record is None or record.room != device.room

    def devices(self) -> list[PairedDevice]:
        """In the order that they were paired. A damaged record is no device."""
        records = (read_model(path, PairedDevice) for path in self._folder.glob("*.json"))
        return sorted(filter(None, records), key=lambda device: device.paired_at)

    def move(self, device: PairedDevice, room: str) -> None:
        """Its token opens this room from now on, and no longer the old one. A revoked device stays revoked."""
        with locked(self._state_dir):
            if not self.is_revoked(device):
                write_json(self._record_file(device.id), device.model_copy(update={"room": room}).model_dump())

    def revoke(self, device: PairedDevice) -> None:
        with ExitStack() as held:
            with suppress(OSError):  # a disk that refuses the lock refuses it to `move` too, and must not stop this
                held.enter_context(locked(self._state_dir))
            retry_while_in_use(lambda: self._record_file(device.id).unlink(missing_ok=True))

    def _read_key(self) -> bytes | None:
        if self._key is None and (stored := read_model(self._key_file, _StoredKey)):
            self._key = bytes.fromhex(stored.root)
        return self._key

    def _make_key(self) -> bytes:
        with locked(self._state_dir):
            if key := self._read_key():  # another replica was first
                return key
            key = secrets.token_bytes(_KEY_BYTES)
            write_json(self._key_file, key.hex())
            return key

    def _record_file(self, device_id: str) -> Path:
        return self._folder / f"{device_id}.json"


def _signature(key: bytes, device_id: str) -> str:
    return hmac.digest(key, device_id.encode(errors="replace"), "sha256").hex()[:_SIGNATURE_HEX_DIGITS]
