"""Invitations: a secret for a QR code and six digits to type, either of which can be traded for a token for a while."""

import hmac
import math
import secrets
import time
from pathlib import Path
from typing import Any

import segno

from posewire.service.state import locked, read_folder, read_json, write_json
from posewire_protocol.api.access import Invitation
from posewire_protocol.errors import ProtocolError

LIFETIME_S = 600
GUESSES = {60: 5, 600: 10, 86_400: 100}  # wrong codes allowed in so many seconds, from everybody together
_DIGITS = 6


class Invitations:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir, self._folder, self._guesses = state_dir, state_dir / "invitations", state_dir / "guesses.json"

    def invite(self, room: str, urls: list[str]) -> Invitation:
        """A young invitation is given out again, since each code that is open makes guessing easier."""
        with locked(self._state_dir):
            others = self._open()
            young = (r for r in others if r["room"] == room and r["expires_at"] > time.time() + LIFETIME_S / 2)
            if not (record := next(young, None)):
                while (code := f"{secrets.randbelow(10**_DIGITS):0{_DIGITS}}") in (other["code"] for other in others):
                    pass
                record = {"room": room, "code": code, "secret": secrets.token_urlsafe(15)}
                record["expires_at"] = time.time() + LIFETIME_S
                write_json(self._folder / f"{secrets.token_hex(8)}.json", record)
        phone_url = f"{urls[0]}/pair#{record['secret']}"
        return Invitation(
            room=room,
            phone_url=phone_url,
            qr_rows=["".join(map(str, row)) for row in segno.make_qr(phone_url, error="l").matrix],
            headset_url=urls[0],
            other_urls=urls[1:],
            code=record["code"],
            expires_in_s=record["expires_at"] - time.time(),
        )

    def claim(self, secret: str) -> str:
        """The room that it opens. A QR code's secret is too long to guess, so it works even while codes are barred."""
        digits = secret.replace(" ", "").replace("-", "")
        field, given = ("code", digits) if len(digits) == _DIGITS else ("secret", secret.strip())
        with locked(self._state_dir):
            now = time.time()
            wrong = [at for at in read_json(self._guesses) or [] if 0 <= now - at < max(GUESSES)]
            wait_s = max((wrong[-most] + span - now for span, most in GUESSES.items() if len(wrong) >= most), default=0)
            if field == "code" and wait_s > 0:
                minutes = math.ceil(wait_s / 60)
                raise ProtocolError(
                    "too_many_guesses",
                    f"Too many wrong codes. Wait {minutes} min, or run `posewire pair` on the computer.",
                )
            for record in self._open():
                if hmac.compare_digest(record[field].encode(), given.encode(errors="replace")):
                    return str(record["room"])
            if field == "code":
                write_json(self._guesses, [*wrong, now])
        raise ProtocolError(
            "wrong_code", "That code is wrong or has expired. The computer's dashboard shows a new one."
        )

    def cancel(self, room: str) -> None:
        for path, record in read_folder(self._folder):
            if record["room"] == room:
                path.unlink(missing_ok=True)

    def forgive_guesses(self) -> None:
        self._guesses.unlink(missing_ok=True)

    def _open(self) -> list[dict[str, Any]]:
        records = []
        for path, record in read_folder(self._folder):
            if 0 < record["expires_at"] - time.time() < 2 * LIFETIME_S:
                records.append(record)
            else:
                path.unlink(missing_ok=True)
        return records
