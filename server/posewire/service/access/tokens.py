"""Tokens. Each is a paired device's id, signed. Its record names the room, and removing the record revokes it."""

import hmac
import secrets
import time
from functools import cached_property
from pathlib import Path

from posewire.service.state import locked, read_folder, read_json, write_json
from posewire_protocol.api.access import PairedDevice

EVERY_ROOM = "*"  # the room of an owner's token


class Tokens:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir, self._folder = state_dir, state_dir / "devices"

    @cached_property
    def _key(self) -> bytes:
        path = self._state_dir / "key.json"
        with locked(self._state_dir):
            if not (key := read_json(path)):
                write_json(path, key := secrets.token_hex(32))
        return bytes.fromhex(key)

    def _sign(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(errors="replace"), "sha256").hex()[:40]

    def issue(self, room: str, name: str) -> str:
        device = PairedDevice(id=secrets.token_hex(8), room=room, name=name, paired_at=time.time())
        write_json(self._path(device.id), device.model_dump())
        return f"{device.id}.{self._sign(device.id)}"

    def check(self, token: str) -> PairedDevice | None:
        device_id, _, signature = token.partition(".")
        if not hmac.compare_digest(signature.encode(errors="replace"), self._sign(device_id).encode()):
            return None
        record = read_json(self._path(device_id))
        return record and PairedDevice(**record)

    def is_revoked(self, device: PairedDevice) -> bool:
        return not self._path(device.id).exists()

    def devices(self) -> list[PairedDevice]:
        return sorted((PairedDevice(**record) for _, record in read_folder(self._folder)), key=lambda d: d.paired_at)

    def revoke(self, device: PairedDevice) -> None:
        self._path(device.id).unlink(missing_ok=True)

    def _path(self, device_id: str) -> Path:
        return self._folder / f"{device_id}.json"
