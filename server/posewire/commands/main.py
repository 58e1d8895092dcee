"""The entry point: gathers the subcommands, and turns our errors into one line and exit status 1."""

import sys
from importlib.metadata import version
from typing import Annotated

import cv2
import typer
from pydantic import ValidationError

from posewire.commands.evaluate import evaluate
from posewire.commands.options import console
from posewire.commands.pair import announce, pair
from posewire.commands.serve import serve
from posewire.commands.stream import stream
from posewire.commands.study import study
from posewire.commands.track import track
from posewire.commands.train import train
from posewire_protocol.errors import PosewireError
from posewire_protocol.messages import describe

# A traceback's local variables could hold a camera frame, so rich's tracebacks stay off.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (serve, pair, track, stream, evaluate, train, study, announce):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(version("posewire"))
        raise typer.Exit


@app.callback()
def _posewire(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Full-body tracking from one camera."""


def main() -> None:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # we report a missing webcam ourselves
    cv2.setNumThreads(1)  # its pool spins between our small calls
    try:
        app()
    except (PosewireError, OSError, ValidationError) as error:
        console.print(f"Error: {describe(error) if isinstance(error, ValidationError) else error}", style="red")
        sys.exit(1)
