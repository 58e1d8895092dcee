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

_OUTPUTS, _SERVERS = "VRChat and VMC", "Behind a proxy"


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
    room: Annotated[str, typer.Option(help="The room for the QR code, height and outputs.")] = messages.DEFAULT_ROOM,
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
    room, state_dir = messages.checked_room(room), state.open_state_dir(state_dir.absolute())
    plain = listen(host, port, "try another --port")
    secure = None if no_lan else listen(lan_host, lan_port, "try another --lan-port, or --no-lan")
    lan_port = secure.getsockname()[1] if secure else 0
    public_url = public_url and addresses.checked_public_url(public_url, lan_port)
    reached = addresses.Addresses(
        lan_host, lan_port, public_url or (addresses.announced(state_dir) if replica else None)
    )
    tokens = Tokens(state_dir)
    lan_address = secure.getsockname()[0] if secure else None
    settings = Settings(state_dir, model, detector_dir, demo, replica, max_rooms, room, height, outputs, lan_address)
    listeners = Listeners(app := create_app(settings, tokens, reached), tokens, reached, state_dir)
    listeners.add_plain(plain, private_network)

    url = addresses.url_of("http", "127.0.0.1" if host == "0.0.0.0" else host, plain.getsockname()[1])
    if secure:
        (listeners.add_proxied if replica else listeners.add_secure)(secure)
        console.print(
            f"Phones and headsets connect at {reached.urls[0]}; the dashboard or `posewire pair` has the code."
        )
        if console.is_terminal:  # anything else is a log, which no code may enter
            pair.show(Invitations(state_dir).invite(room, reached.urls))
    state.write_json(state_dir / pair.LAST_URLS, reached.urls or [url])
    if not (addresses.is_loopback(host) or private_network):
        console.print(f"--host {host} needs the owner's token, from: posewire pair --owner")
    console.print(f"The detector runs on {app.state.provider}.")
    console.print(f"Posewire's dashboard is at {url}  (Ctrl+C stops it)", style="bold")
    if demo and sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    listeners.run()
