"""`posewire serve`."""

import os
import sys
import threading
import webbrowser
from typing import Annotated, Literal

import typer

from posewire.commands import pair
from posewire.commands.options import DetectorDir, Height, Model, console
from posewire_models.lifter import DEFAULT_MODEL
from posewire_models.runtime import PROVIDER_VARIABLE
from posewire_protocol import messages
from posewire_protocol.api.rooms import RoomChange

# Headings in the help.
_OUTPUTS = "VRChat and VMC"
_SERVERS = "Behind a proxy"


def serve(
    host: Annotated[
        str, typer.Option(help="The plain listener. Beyond loopback it needs the owner's token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = messages.DEFAULT_PORT,
    lan_host: Annotated[str, typer.Option(help="The HTTPS listener, for paired phones and headsets.")] = "0.0.0.0",
    lan_port: pair.LanPort = messages.DEFAULT_LAN_PORT,
    no_lan: Annotated[bool, typer.Option("--no-lan", help="No HTTPS listener, and mDNS on loopback only.")] = False,
    public_url: pair.PublicUrl = None,
    state_dir: pair.StateDir = pair.DEFAULT_STATE_DIR,
    demo: Annotated[bool, typer.Option("--demo", help="Play a recorded clip through the tracker.")] = False,
    room: Annotated[str, typer.Option(help="The room for the dashboard, QR code and options.")] = messages.DEFAULT_ROOM,
    height: Height = None,
    model: Model = DEFAULT_MODEL,
    detector_dir: DetectorDir = None,
    provider: Annotated[
        Literal["cpu", "cuda", "directml", "coreml"],
        typer.Option(envvar=PROVIDER_VARIABLE, case_sensitive=False, help="What the detector runs on."),
    ] = "cpu",
    vrchat: Annotated[bool, typer.Option("--vrchat", help="Send OSC trackers.", rich_help_panel=_OUTPUTS)] = False,
    vrchat_address: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="Instead of this computer's.", rich_help_panel=_OUTPUTS)
    ] = None,
    vrchat_trackers: Annotated[
        str | None,
        typer.Option(help="Any of hip,feet,knees,chest,elbows. Default: hip,feet.", rich_help_panel=_OUTPUTS),
    ] = None,
    vmc: Annotated[bool, typer.Option("--vmc", help="Send the skeleton by VMC.", rich_help_panel=_OUTPUTS)] = False,
    vmc_address: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="Instead of 127.0.0.1:39539.", rich_help_panel=_OUTPUTS)
    ] = None,
    private_network: Annotated[
        bool, typer.Option("--private-network", help="Trust everybody who can reach --host.", rich_help_panel=_SERVERS)
    ] = False,
    replica: Annotated[
        bool,
        typer.Option("--replica", help="Share --state-dir, and leave HTTPS to the proxy.", rich_help_panel=_SERVERS),
    ] = False,
    max_rooms: Annotated[
        int, typer.Option(min=1, max=messages.MAX_ROOMS, help="Refuse more rooms.", rich_help_panel=_SERVERS)
    ] = messages.MAX_ROOMS,
) -> None:
    """Run the server, its dashboard, and the pages for phones and headsets."""
    from posewire.service import state  # the other commands start sooner without these
    from posewire.service.access import addresses
    from posewire.service.access.invitations import Invitations
    from posewire.service.access.tokens import Tokens
    from posewire.service.app import create_app
    from posewire.service.listeners import Listeners, listen
    from posewire.service.output_choices import output_options
    from posewire.service.settings import Settings

    os.environ[PROVIDER_VARIABLE] = provider
    outputs = output_options(vrchat, vrchat_address, vrchat_trackers, vmc, vmc_address)
    height = RoomChange(height_m=height).height_m
    room = messages.checked_room(room)
    state_dir = state.open_state_dir(state_dir.absolute())

    plain = listen(host, port, "try another --port")
    secure = None if no_lan else listen(lan_host, lan_port, "try another --lan-port, or --no-lan")
    secure_port = secure.getsockname()[1] if secure else None
    if public_url:
        public_url = addresses.checked_public_url(public_url, secure_port or lan_port)
    elif replica:
        public_url = addresses.announced(state_dir)
    lan_addresses = addresses.Addresses(lan_host, secure_port, public_url)

    tokens = Tokens(state_dir)
    settings = Settings(
        state_dir=state_dir,
        model=model,
        detector_dir=detector_dir,
        demo=demo,
        is_replica=replica,
        max_rooms=max_rooms,
        room=room,
        height_m=height,
        outputs=outputs,
        lan_host=secure.getsockname()[0] if secure else None,
    )
    app = create_app(settings, tokens, lan_addresses)
    listeners = Listeners(app, tokens, lan_addresses, state_dir)
    listeners.add_plain(plain, private_network)
    if secure and replica:
        listeners.add_proxied(secure)
    elif secure:
        listeners.add_secure(secure)

    url = addresses.url_of("http", "127.0.0.1" if host == "0.0.0.0" else host, plain.getsockname()[1])
    if secure:
        lan_url = lan_addresses.urls[0]
        console.print(f"Phones and headsets connect at {lan_url}; the dashboard or `posewire pair` has the code.")
    try:
        state.write_json(state_dir / pair.LAST_URLS_FILE, lan_addresses.urls or [url])
        if secure and console.is_terminal:  # anything else is a log, which no code may enter
            pair.keep_showing(Invitations(state_dir), room, lan_addresses)
    except OSError as error:
        cure = "To make room, delete recordings on the dashboard."
        console.print(f"Nothing can be stored in {state_dir} ({error.strerror}). {cure}", style="yellow")
    if not (addresses.is_loopback(host) or private_network):
        console.print(f"--host {host} needs the owner's token, from: posewire pair --owner")
    console.print(f"The detector runs on {app.state.provider}.")
    console.print(f"Posewire's dashboard is at {url}  (Ctrl+C stops it)", style="bold")
    has_display = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    if demo and has_display and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    listeners.run()
