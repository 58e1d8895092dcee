"""`posewire pair`, and `posewire announce`, which prepares a state folder for replicas."""

from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_state_path

from posewire.commands.options import console
from posewire_protocol import messages
from posewire_protocol.api.access import Invitation
from posewire_protocol.errors import InputError, SetupError

DEFAULT_STATE_DIR = user_state_path("posewire", appauthor=False)
LAST_URLS = "urls.json"  # where the server that started last can be reached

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
    if not (urls := state.read_json(state_dir / LAST_URLS)):
        raise SetupError(f"no server has used {state_dir}; start `posewire serve`, or give the same --state-dir as it")
    invitations = Invitations(state_dir)
    invitations.forgive_guesses()
    show(invitations.invite(room, urls))


def show(invitation: Invitation) -> None:
    width = len(invitation.qr_rows) + 6
    rows = [*[""] * 2, *invitation.qr_rows, *[""] * 3]
    console.print("\nPhone: scan this, on the same WiFi, and accept the browser's warning.", style="bold")
    for upper, lower in zip(rows[::2], rows[1::2], strict=True):
        squares = zip(upper.center(width, "0"), lower.center(width, "0"), strict=True)
        console.print("".join("█▀▄ "[2 * int(a) + int(b)] for a, b in squares), style="bright_white on black")
    console.print(f"Headset: open {invitation.headset_url} and enter {invitation.code}", style="bold")
    if invitation.other_urls:
        console.print(f"If that does not open, try {' or '.join(invitation.other_urls)}")
    minutes = round(invitation.expires_in_s / 60)
    console.print(f"Both last {minutes} minutes. The dashboard and `posewire pair` show new ones.\n")


def announce(
    public_url: PublicUrl = None, lan_port: LanPort = messages.DEFAULT_LAN_PORT, state_dir: StateDir = DEFAULT_STATE_DIR
) -> None:
    """For replicas behind a proxy: store this computer's address and a certificate for it."""
    from posewire.service import state
    from posewire.service.access import addresses
    from posewire.service.access.certificate import ensure_certificate

    if not (host := public_url or next(iter(addresses.own_addresses()), None)):
        raise InputError("this computer is on no network; connect it, or give --public-url")
    url = addresses.checked_public_url(host, lan_port)
    addresses.announce(state.open_state_dir(state_dir), url)
    ensure_certificate(state_dir, addresses.Addresses("127.0.0.1", lan_port, url).certified)
    console.print(f"Phones and headsets will be sent to {url}")
