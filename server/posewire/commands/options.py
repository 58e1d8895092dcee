"""Options and output that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from posewire.files.clip import KeypointClip, parse_size
from posewire.files.keypoints import is_keypoint_file, read_keypoints
from posewire.files.video import Video
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

# File names and other people's text are printed as they are, never read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CLIPS = "Keypoint files (these override the file)"
FocalPx = Annotated[float | None, typer.Option(help="Focal length in pixels. Default: a typical phone's.")]
Height = Annotated[float | None, typer.Option(metavar="METRES", help="The person's height. Default: about 1.70.")]
Size = Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size.", rich_help_panel=_CLIPS)]
Fps = Annotated[float | None, typer.Option(help="Frames a second.", rich_help_panel=_CLIPS)]
Layout = Annotated[str | None, typer.Option(help=f"One of {', '.join(LAYOUTS)}.", rich_help_panel=_CLIPS)]
Model = Annotated[str, typer.Option(help="refiner, ensemble, or a folder written by `posewire train`.")]
DetectorDir = Annotated[
    Path | None,
    typer.Option(envvar="POSEWIRE_DETECTOR_DIR", help="Take the detector from this folder instead of downloading it."),
]


def open_input(
    path: Path, focal_px: float | None, size: str | None, fps: float | None, layout: str | None
) -> KeypointClip | Video:
    """Keypoints if it is a folder or is named like a keypoint file, and otherwise a video."""
    if is_keypoint_file(path):
        clip = read_keypoints(path, layout=layout, size=parse_size(size), fps=fps, focal_px=focal_px)
        for note in clip.notes:
            console.print(f"{path}: {note}.", style="yellow")
        return clip
    if not path.is_file():
        raise InputError("no such file")
    if size or fps or layout:
        raise InputError("--size, --fps and --layout are for keypoint files; a video carries its own")
    return Video(path)


def warn_of_damage(video: Video) -> None:
    """Call this once the video has been read to its end."""
    if video.damage:
        console.print(f"Warning: {video.path}: {video.damage}. The frames that it has are used.", style="yellow")


def progress_bar() -> Progress:
    """One that shows only in a terminal, and goes when it is done."""
    return Progress(console=console, transient=True, disable=not console.is_terminal)
