"""`posewire stream`."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import typer

from posewire.commands import options
from posewire.commands.options import console
from posewire.files.clip import Clip
from posewire.files.video import Video
from posewire_client import DEFAULT_URL, Camera
from posewire_protocol import messages
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_LONGEST_SIDE, _JPEG_QUALITY = 1280, 85
_LAST_POSE_WITHIN_S = 300  # the server may be downloading its detector


def stream(
    source: Annotated[
        str, typer.Argument(metavar="FILE_OR_WEBCAM", help='A video, a keypoint file, "webcam", or a webcam\'s number.')
    ],
    url: Annotated[str, typer.Option(help="The server.")] = DEFAULT_URL,
    room: Annotated[str, typer.Option(help="The room to be the camera of.")] = messages.DEFAULT_ROOM,
    token: Annotated[
        str | None, typer.Option(envvar="POSEWIRE_TOKEN", help="The room's token, for a server on another computer.")
    ] = None,
    certificate: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="That server's certificate, to trust it."),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play a file again and again.")] = False,
    focal_px: options.FocalPx = None,
    height: options.Height = None,
    size: options.Size = None,
    fps: options.Fps = None,
    layout: options.Layout = None,
) -> None:
    """Send a file, at its own speed, or a webcam to a running server."""
    try:
        if not Path(source).is_file() and (source.isdecimal() or source.lower() == "webcam"):
            opened: Clip | Video = Video(int(source) if source.isdecimal() else 0)
        else:
            opened = options.open_input(Path(source), focal_px, size, fps, layout)
        connect = partial(Camera, url, room, height_m=height, token=token, certificate=certificate)
        _stream(opened, connect, f"room {room} at {url}", loop, focal_px)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _stream(
    source: Clip | Video, connect: Callable[..., Camera], place: str, loop: bool, focal_px: float | None
) -> None:
    frames = _paced(source, loop)
    first = next(frames)
    shrink = 1.0
    if isinstance(source, Clip):
        camera = connect(layout=source.layout, size=source.size, focal_px=source.focal_px)
    else:
        shrink = min(1, _LONGEST_SIDE / max(first[1].shape))
        camera = connect(focal_px=focal_px and focal_px * shrink)
    console.print(f"Streaming to {place}  (Ctrl+C stops it)")
    with camera, console.status("Waiting for the first pose") as status:
        for t, frame in itertools.chain([first], frames):
            seq = (
                camera.send_keypoints(frame, t)
                if isinstance(source, Clip)
                else camera.send_image(_jpeg(frame, shrink), t)
            )
            if camera.pose and seq % 15 == 0:
                status.update(
                    f"{'Tracking' if camera.pose.tracked else 'Nobody in view'}, {camera.pose.latency_ms:.0f} ms"
                )
        camera.wait(_LAST_POSE_WITHIN_S)
    console.print(f"Sent {seq + 1} frames")


def _paced(source: Clip | Video, loop: bool) -> Iterator[tuple[float, Array]]:
    """Each frame when it is due. Times keep rising from one round to the next."""
    start, offset = None, 0.0
    rate = source.fps if isinstance(source, Clip) else source.nominal_rate
    while True:
        for t, frame in (
            zip(source.times.tolist(), source.keypoints, strict=True) if isinstance(source, Clip) else source
        ):
            start = time.monotonic() if start is None else start
            time.sleep(max(0, start + offset + t - time.monotonic()))
            yield offset + t, frame
        if not loop:
            return
        offset += t + 1 / rate


def _jpeg(image: Array, shrink: float) -> bytes:
    if shrink < 1:
        image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
