"""`posewire pair`, and `posewire announce`, which prepares a state folder for replicas."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from platformdirs import user_state_path
from pydantic import RootModel

from posewire.commands.options import console
from posewire_protocol import messages
from posewire_protocol.api.access import Invitation
from posewire_protocol.errors import InputError, SetupError

if TYPE_CHECKING:  # the other commands start sooner without the service
    from posewire.service.access.addresses import Addresses
    from posewire.service.access.invitations import Invitations

DEFAULT_STATE_DIR = user_state_path("posewire", appauthor=False)
LAST_URLS_FILE = "urls.json"  # where the server that started last can be reached
_CHECK_CODES_EVERY_S = 0.5
_QR_MARGIN = 3  # light squares around a QR code, by which scanners find it
_HALF_BLOCKS = {"00": "█", "01": "▀", "10": "▄", "11": " "}  # a square above another, light on black; 1 is dark

StateDir = Annotated[
    Path,
    typer.Option(
        envvar="POSEWIRE_STATE_DIR",
        show_default="the user's state folder",
        help="Holds the certificate, paired devices, recordings and jobs.",
    ),
]
PublicUrl = Annotated[
    str | None, typer.Option(envvar="POSEWIRE_PUBLIC_URL", help="The HTTPS address that QR codes show, if not our own.")
]
LanPort = Annotated[int, typer.Option(min=0, max=65535, help="The HTTPS port, for phones and headsets.")]


def pair(
    room: Annotated[str, typer.Option(help="The room to let a phone and a headset into.")] = messages.DEFAULT_ROOM,
    token: Annotated[bool, typer.Option("--token", help="Print a token for a program instead.")] = False,
    owner: Annotated[bool, typer.Option("--owner", help="For every room, the dashboard and /evaluate.")] = False,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Show a new QR code and six-digit code for the running server."""
    from posewire.service import state
    from posewire.service.access.invitations import Invitations
    from posewire.service.access.tokens import EVERY_ROOM, Tokens

    room = EVERY_ROOM if owner else messages.checked_room(room)
    state.open_state_dir(state_dir)
    if token:
        print(Tokens(state_dir).issue(room, "The owner's token" if owner else "A program"))
        return
    urls = state.read_model(state_dir / LAST_URLS_FILE, RootModel[list[str]])
    if urls is None or not urls.root:
        raise SetupError(f"no server has used {state_dir}; start `posewire serve`, or give the same --state-dir as it")
    invitations = Invitations(state_dir)
    invitations.forgive_guesses()
    _show(invitations.invite(room, urls.root))


def keep_showing(invitations: "Invitations", room: str, addresses: "Addresses") -> None:
    """Show an invitation now, and from a thread the next whenever one is used, until one expires unused."""

    def show_each_next(shown: Invitation) -> None:
        expires_at = time.time() + shown.expires_in_s
        while time.time() < expires_at - _CHECK_CODES_EVERY_S:
            with suppress(OSError):  # the disk may recover
                if not invitations.is_unused(shown):
                    shown = invitations.invite(room, addresses.urls)
                    expires_at = time.time() + shown.expires_in_s
                    console.print("A code above has been used or withdrawn. These are the next:")
                    _show(shown)
            time.sleep(_CHECK_CODES_EVERY_S)
        console.print("The codes above have expired. The dashboard and `posewire pair` show new ones.")

    first = invitations.invite(room, addresses.urls)
    _show(first)
    threading.Thread(target=show_each_next, args=(first,), daemon=True).start()


def _show(invitation: Invitation) -> None:
    console.print("\nPhone: scan this, on the same WiFi, and accept the browser's warning.", style="bold")
    for line in _qr_lines(invitation.qr_rows):
        console.print(line, style="bright_white on black")
    console.print(f"Headset: open {invitation.headset_url} and enter {invitation.code}", style="bold")
    if invitation.other_urls:
        console.print(f"If that does not open, try {' or '.join(invitation.other_urls)}")
    minutes = round(invitation.expires_in_s / 60)
    console.print(f"Each works once, within {minutes} minutes. The dashboard and `posewire pair` show new ones.\n")


def _qr_lines(qr_rows: list[str]) -> list[str]:
    """A line of text holds two rows. A QR code's side is odd, so the top margin is one row less."""
    width = len(qr_rows) + 2 * _QR_MARGIN
    rows = [row.center(width, "0") for row in [""] * (_QR_MARGIN - 1) + qr_rows + [""] * _QR_MARGIN]
    return [
        "".join(_HALF_BLOCKS[above + below] for above, below in zip(upper_row, lower_row, strict=True))
        for upper_row, lower_row in zip(rows[::2], rows[1::2], strict=True)
    ]


def announce(
    public_url: PublicUrl = None, lan_port: LanPort = messages.DEFAULT_LAN_PORT, state_dir: StateDir = DEFAULT_STATE_DIR
) -> None:
    """For replicas behind a proxy: store this computer's address and a certificate for it."""
    from posewire.service import state
    from posewire.service.access import addresses
    from posewire.service.access.certificate import ensure_certificate

    host = public_url or next((address.ip for address in addresses.own_addresses()), None)
    if host is None:
        raise InputError("this computer is on no network; connect it, or give --public-url")
    url = addresses.checked_public_url(host, lan_port)
    addresses.announce(state.open_state_dir(state_dir), url)
    ensure_certificate(state_dir, addresses.Addresses("127.0.0.1", lan_port, url))
    console.print(f"Phones and headsets will be sent to {url}")
