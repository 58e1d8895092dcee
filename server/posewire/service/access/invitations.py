"""Invitations: a secret for a QR code and six digits to type. Each of the two can be traded for one token."""

import hmac
import secrets
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import segno
from pydantic import BaseModel

from posewire.service.access.guesses import GuessLimit
from posewire.service.state import locked, read_model, write_json
from posewire_protocol.api.access import Invitation
from posewire_protocol.errors import ProtocolError

LIFETIME_S = 600
_LEAST_TIME_LEFT_S = LIFETIME_S / 2  # of an invitation that is given out again
_MOST_TIME_LEFT_S = 2 * LIFETIME_S  # more than this means that the clock has been put back
_CODE_DIGITS = 6
_SECRET_BYTES = 15  # too long to guess, and short enough for a QR code that scans from afar
_FILE_NAME_BYTES = 8


class _StoredInvitation(BaseModel):
    room: str
    code: str
    secret: str
    expires_at: float  # Unix time

    @property
    def time_left_s(self) -> float:
        return self.expires_at - time.time()


class Invitations:
    """The open invitations of a state folder. Its lock makes each change one step, whichever replica takes it."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._folder = state_dir / "invitations"
        self._guesses = GuessLimit(state_dir)

    def invite(self, room: str, urls: list[str]) -> Invitation:
        """A recent invitation is given out again, since each code that is open makes guessing easier."""
        with locked(self._state_dir):
            stored = self._read_open().values()
            for invitation in stored:
                if invitation.room == room and invitation.time_left_s > _LEAST_TIME_LEFT_S:
                    break
            else:
                invitation = _StoredInvitation(
                    room=room, code=_new_code(stored), secret=_new_secret(), expires_at=time.time() + LIFETIME_S
                )
                write_json(self._folder / f"{secrets.token_hex(_FILE_NAME_BYTES)}.json", invitation.model_dump())
        return _for_display(invitation, urls)

    def claim(self, entered: str) -> str:
        """Use up a code or a QR code's secret, and return the room that it opens.

        Only the half that was used is replaced, so scanning with a phone does not void the digits that somebody is
        typing in a headset.
        """
        digits = entered.replace(" ", "").replace("-", "")
        with locked(self._state_dir):
            room = self._claim_code(digits) if len(digits) == _CODE_DIGITS else self._claim_secret(entered.strip())
        if room is None:
            raise ProtocolError(
                "wrong_code", "That code is wrong, used or expired. The computer's dashboard shows a new one."
            )
        return room

    def is_unused(self, shown: Invitation) -> bool:
        """Whether both its QR code and its digits still work."""
        with locked(self._state_dir):
            stored = self._read_open().values()
        return any(one.code == shown.code and shown.phone_url.endswith(f"#{one.secret}") for one in stored)

    def cancel(self, room: str) -> None:
        with locked(self._state_dir):
            for path, invitation in self._read_open().items():
                if invitation.room == room:
                    path.unlink(missing_ok=True)

    def forgive_guesses(self) -> None:
        with locked(self._state_dir):
            self._guesses.clear()

    def _claim_code(self, code: str) -> str | None:
        self._guesses.count()
        stored = self._read_open()
        for path, invitation in stored.items():
            if _is_same(invitation.code, code):
                invitation.code = _new_code(stored.values())
                write_json(path, invitation.model_dump())
                self._guesses.take_back()
                return invitation.room
        return None

    def _claim_secret(self, secret: str) -> str | None:
        """It cannot be guessed, so it works even while codes are barred."""
        for path, invitation in self._read_open().items():
            if _is_same(invitation.secret, secret):
                invitation.secret = _new_secret()
                write_json(path, invitation.model_dump())
                return invitation.room
        return None

    def _read_open(self) -> dict[Path, _StoredInvitation]:
        """By file. Those that are expired or damaged are deleted."""
        found = {}
        for path in sorted(self._folder.glob("*.json")):
            invitation = read_model(path, _StoredInvitation)
            if invitation and 0 < invitation.time_left_s < _MOST_TIME_LEFT_S:
                found[path] = invitation
            else:
                path.unlink(missing_ok=True)
        return found


def _new_code(stored: Iterable[_StoredInvitation]) -> str:
    taken = {invitation.code for invitation in stored}
    while True:
        code = f"{secrets.randbelow(10**_CODE_DIGITS):0{_CODE_DIGITS}}"
        if code not in taken:
            return code


def _new_secret() -> str:
    return secrets.token_urlsafe(_SECRET_BYTES)


def _is_same(expected: str, entered: str) -> bool:
    """In constant time."""
    return hmac.compare_digest(expected.encode(), entered.encode(errors="replace"))


def _for_display(invitation: _StoredInvitation, urls: list[str]) -> Invitation:
    best_url, *other_urls = urls
    phone_url = f"{best_url}/pair#{invitation.secret}"
    return Invitation(
        room=invitation.room,
        phone_url=phone_url,
        qr_rows=_qr_rows(phone_url),
        headset_url=best_url,
        other_urls=other_urls,
        code=invitation.code,
        expires_in_s=invitation.time_left_s,
    )


@lru_cache(maxsize=16)  # an open dashboard asks every second, and encoding holds up the rooms' threads
def _qr_rows(url: str) -> list[str]:
    qr_code = segno.make_qr(url, error="l")  # the least error correction gives the largest squares
    return ["".join(map(str, row)) for row in qr_code.matrix]
