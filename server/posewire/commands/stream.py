"""`posewire stream`."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import typer

from posewire.commands import options
from posewire.commands.options import console, warn_of_damage
from posewire.files.clip import KeypointClip
from posewire.files.ip_camera import ip_camera_frames, is_address
from posewire.files.video import Video
from posewire.files.webcam import webcam_frames
from posewire_client import DEFAULT_URL, Camera
from posewire_protocol import messages
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

Frames = Iterator[tuple[float, Array]]  # each frame's time in seconds, and its picture or its keypoints

_LONGEST_SIDE_PX = 1280  # larger pictures cost time to send, and show the detector nothing more
_JPEG_QUALITY = 85
_STATUS_EVERY_FRAMES = 15
_LAST_POSE_WITHIN_S = 300  # the server may be downloading its detector


def stream(
    source: Annotated[
        str,
        typer.Argument(
            metavar="FILE_OR_WEBCAM",
            help="A video, a keypoint file, \"webcam\", a webcam's number, or an IP camera's http or rtsp address.",
        ),
    ],
    url: Annotated[str, typer.Option(help="The server.")] = DEFAULT_URL,
    room: Annotated[str, typer.Option(help="The room to be a camera of.")] = messages.DEFAULT_ROOM,
    name: Annotated[
        str | None,
        typer.Option("--camera", metavar="NAME", help="Join the room's other cameras under this name."),
    ] = None,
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
    """Send a file, at its own speed, a webcam or an IP camera to a running server."""
    connect = partial(Camera, url, room, name=name, height_m=height, token=token, certificate=certificate)
    destination = f"room {room} at {url}"
    try:
        if is_address(source):
            _stream_pictures(ip_camera_frames(source), connect, focal_px, destination)
            return
        if not Path(source).is_file() and (source.isdecimal() or source.lower() == "webcam"):
            _stream_pictures(webcam_frames(int(source) if source.isdecimal() else 0), connect, focal_px, destination)
            return
        opened = options.open_input(Path(source), focal_px, size, fps, layout)
        if isinstance(opened, Video):
            _stream_pictures(_paced(_video_frames(opened, loop)), connect, focal_px, destination)
        else:
            camera = connect(layout=opened.layout, size=opened.size, focal_px=opened.focal_px)
            _send(camera, camera.send_keypoints, _paced(_clip_frames(opened, loop)), destination)
    except InputError as error:
        raise InputError(f"{'The IP camera' if is_address(source) else source}: {error}") from None


def _stream_pictures(frames: Frames, connect: Callable[..., Camera], focal_px: float | None, destination: str) -> None:
    """The focal length is that of the first picture, so it shrinks as that does."""
    first_t, first_image = next(frames)
    camera = connect(focal_px=None if focal_px is None else focal_px * _shrink_factor(first_image))

    def send_picture(image: Array, t: float) -> int:
        return camera.send_image(_jpeg(image), t)

    _send(camera, send_picture, itertools.chain([(first_t, first_image)], frames), destination)


def _send(camera: Camera, send_frame: Callable[[Array, float], int], frames: Frames, destination: str) -> None:
    console.print(f"Streaming to {destination}  (Ctrl+C stops it)")
    with camera, console.status("Waiting for the first pose") as status:
        for t, frame in frames:
            seq = send_frame(frame, t)
            if camera.pose and seq % _STATUS_EVERY_FRAMES == 0:
                state = "Tracking" if camera.pose.tracked else "Nobody in view"
                status.update(f"{state}, {camera.pose.latency_ms:.0f} ms")
        camera.wait(_LAST_POSE_WITHIN_S)
    console.print(f"Sent {seq + 1} frames")


def _video_frames(video: Video, loop: bool) -> Frames:
    def first_round() -> Frames:
        yield from video
        warn_of_damage(video)

    later_rounds = itertools.repeat(video) if loop else ()
    return _joined(itertools.chain([first_round()], later_rounds), video.nominal_rate)


def _clip_frames(clip: KeypointClip, loop: bool) -> Frames:
    frames = list(zip(clip.times.tolist(), clip.keypoints, strict=True))
    return _joined(itertools.repeat(frames) if loop else [frames], clip.fps)


def _joined(rounds: Iterable[Iterable[tuple[float, Array]]], fps: float) -> Frames:
    """One round after another, with times that keep rising."""
    round_start_s = 0.0
    for frames in rounds:
        for t, frame in frames:
            yield round_start_s + t, frame
        round_start_s += t + 1 / fps


def _paced(frames: Frames) -> Frames:
    """Each frame when it is due."""
    start: float | None = None
    for t, frame in frames:
        if start is None:
            start = time.monotonic()
        time.sleep(max(0, start + t - time.monotonic()))
        yield t, frame


def _shrink_factor(image: Array) -> float:
    return min(1, _LONGEST_SIDE_PX / max(image.shape))


def _jpeg(image: Array) -> bytes:
    if (factor := _shrink_factor(image)) < 1:
        image = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
